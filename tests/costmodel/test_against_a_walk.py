"""The model's access counts, judged by running the loop nest and moving explicit sets of coordinates."""

import math
import random
from collections import Counter, defaultdict, namedtuple
from itertools import product

import attrs
import pytest

from stair.costmodel import Fanout, Memory, evaluate

from .problems import OPERANDS, random_architecture, random_mapping, random_options, random_workload

Loop = namedtuple("Loop", "position dim trips step")


def loops_of(architecture, mapping):
    written = [(at, *loop) for at, level in enumerate(architecture.levels) for loop in mapping.loops(level.name)]
    return [
        Loop(at, dim, trips, math.prod(inner for _, other, inner in written[number + 1 :] if other == dim))
        for number, (at, dim, trips) in enumerate(written)
    ]


def iterations(loops):
    return [dict(zip(loops, counters, strict=True)) for counters in product(*(range(loop.trips) for loop in loops))]


def coordinate(indices, counters):
    point = Counter()
    for loop, counter in counters.items():
        point[loop.dim] += loop.step * counter
    return tuple(sum(factor * point[dim] for factor, dim in index.terms) for index in indices)


class Walk:
    """One operand between two levels. `child` is past the last level for the MACs, which keep nothing."""

    def __init__(self, workload, architecture, mapping, operand, parent, child):
        self.levels, self.parent = architecture.levels, parent
        self.indices = workload.operands[operand]
        self.relevant = {dim for index in self.indices for _, dim in index.terms}
        self.stores = child < len(self.levels)
        loops = loops_of(architecture, mapping)
        self.tile = iterations([loop for loop in loops if loop.position >= child])
        outside = [loop for loop in loops if loop.position < child]
        self.in_time = [loop for loop in outside if isinstance(self.levels[loop.position], Memory)]
        self.in_space = [loop for loop in outside if loop not in self.in_time]

    def has(self, loop, flag):
        level = self.levels[loop.position]
        return loop.position > self.parent and isinstance(level, Fanout) and getattr(level, flag)

    def wire(self, instance, flag):
        """Instances on one wire are served by one access."""
        return tuple(
            counter
            for loop, counter in instance.items()
            if not self.has(loop, "overlap_multicast") and (loop.dim in self.relevant or not self.has(loop, flag))
        )

    def keeps_overlap(self, advanced):
        """Whether a buffer keeps what it can when this loop advances, rather than starting afresh."""
        inside = self.in_time[self.in_time.index(advanced) + 1 :]
        if not self.stores or any(loop.dim in self.relevant for loop in inside):
            return False
        if advanced.dim not in self.relevant:
            return True
        (index,) = (index for index in self.indices if advanced.dim in index.dims)
        shared = any(loop.dim in index.dims and self.has(loop, "overlap_multicast") for loop in self.in_space)
        return not shared and (self.levels[self.parent].halo_after_stationary or not inside)

    def count(self, starts_at_zero):
        counts, held, visited = Counter(), {}, defaultdict(set)
        for now in iterations(self.in_time):
            advanced = [loop for loop, counter in now.items() if counter][-1:]
            sent = defaultdict(set)
            for number, instance in enumerate(iterations(self.in_space)):
                tile = {coordinate(self.indices, now | instance | point) for point in self.tile}
                arriving = tile - held[number] if advanced and self.keeps_overlap(*advanced) else tile
                held[number] = tile
                sent["fills", number] = sent["drains", number] = arriving
                sent["reads", self.wire(instance, "multicast")] |= arriving
                sent["updates", self.wire(instance, "reduction")] |= arriving
            for (action, place), values in sent.items():
                skips_first = starts_at_zero and action in ("fills", "reads")
                counts[action] += len(values & visited[action, place] if skips_first else values)
                visited[action, place] |= values
        return counts


def walked_accesses(workload, architecture, mapping, options):
    accesses = Counter()
    levels = architecture.levels
    for operand in OPERANDS:
        keepers = [at for at, level in enumerate(levels) if isinstance(level, Memory) and operand in level.keeps]
        for parent, child in zip(keepers, [*keepers[1:], len(levels)], strict=True):
            walk = Walk(workload, architecture, mapping, operand, parent, child)
            counts = walk.count(starts_at_zero=operand == "output" and not options.read_initial_output)
            sites = {"reads": parent, "fills": child}
            if operand == "output":
                sites |= {"updates": parent} | ({} if options.free_drains else {"drains": child})
            for action, at in sites.items():
                if at < len(levels):
                    accesses[levels[at].name, operand, action] = counts[action]
    return accesses


@pytest.mark.parametrize("seed", range(300))
def test_access_counts(seed):
    rng = random.Random(seed)
    workload = random_workload(rng, most_macs=300)
    architecture = random_architecture(rng, workload.sizes, constrained=False, most_levels=7)
    mapping = random_mapping(rng, workload, architecture)
    options = attrs.evolve(random_options(rng), bounding_box=False)

    counted = {
        (name, operand, action): count
        for name, memory in evaluate(workload, architecture, mapping, options).memories.items()
        for operand, accesses in memory.accesses.items()
        for action, count in attrs.asdict(accesses).items()
    }

    assert Counter(counted) == walked_accesses(workload, architecture, mapping, options)
