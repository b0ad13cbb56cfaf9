"""The pass `canonicalize`, and the rules that it applies."""

from ...ir import Operation, Region
from ..dead_code import branching_regions, erase_unreachable_blocks
from ..rewriting import Rules
from . import arrays, control, folding, identities

canonical_rules = Rules()
canonical_rules.extend(folding.RULES, identities.RULES, arrays.RULES, control.RULES)


def canonicalize(module: Operation) -> bool:
    """Fold constants, apply identities, resolve constant branches, and erase dead code."""
    regions = branching_regions(module)
    changed = _tidy_blocks(regions)
    while True:
        changed |= canonical_rules.apply(module)
        # Merging blocks turns their arguments into values, which the rules may fold in turn.
        if not regions or not _tidy_blocks(regions := branching_regions(module)):
            return changed
        changed = True


def _tidy_blocks(regions: list[Region]) -> bool:
    changes = [tidy(region) for region in regions for tidy in (erase_unreachable_blocks, control.merge_blocks)]
    return any(changes)
