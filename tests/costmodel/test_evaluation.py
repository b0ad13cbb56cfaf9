"""Figures worked out by hand, and the errors for mappings that are not valid."""

import json
import pickle

import pytest

from stair.costmodel import (
    Architecture,
    Compute,
    Fanout,
    InvalidMappingError,
    Mapping,
    Memory,
    Options,
    Workload,
    evaluate,
)

from .problems import convolution, product, tiny

GEMM = product(8, 8, 8)
LOOPS = {"DRAM": [("N", 4), ("M", 2)], "Rows": [("M", 4)], "Buffer": [("K", 8), ("N", 2)]}


def test_a_product_by_hand():
    result = evaluate(GEMM, tiny(), Mapping(LOOPS)).to_dict()

    dram, buffer = result["levels"]["DRAM"], result["levels"]["Buffer"]
    assert dram["reads"] == {"input": 64, "weight": 256, "output": 0}
    assert dram["writes"] == {"input": 0, "weight": 0, "output": 64}
    assert buffer["reads"] == {"input": 512, "weight": 512, "output": 448 + 64}
    assert buffer["writes"] == {"input": 256, "weight": 256, "output": 512}
    assert buffer["footprints"] == {"input": 16, "weight": 8, "output": 2}
    assert dram["tile_sizes"] == {"M": 4, "K": 8, "N": 2}
    assert dram["ideal_values_per_cycle"] == {"read": 2.5, "update": 0.5, "fill": 0, "drain": 0}
    energy = 384 * 64 + 2560 + 512 * 0.25
    assert result["totals"] == {
        "reads": 1856,
        "writes": 1088,
        "dynamic_energy_pj": energy,
        "energy_pj": energy,
        "cycles": 128,
        "edp_pj_cycles": energy * 128,
        "utilisation": 1,
        "area_um2": None,
    }
    assert json.loads(json.dumps(result)) == result


def test_a_link_keeps_its_derivation():
    links = {(link.operand, link.child): link for link in evaluate(GEMM, tiny(), Mapping(LOOPS)).links}

    stays, moves = links["input", "Buffer"], links["weight", "Buffer"]
    assert (stays.footprint, stays.mover.dim, stays.repeats, stays.one, stays.base) == (16, "N", 1, 64, 1)
    assert [loop.dim for loop in stays.stationary] == ["M"]
    assert (moves.footprint, moves.mover.dim, moves.repeats, moves.one, moves.base) == (8, "M", 4, 64, 4)


def test_a_slow_port_stalls():
    result = evaluate(GEMM, tiny(dram={"read_values_per_cycle": 2}), Mapping(LOOPS))

    assert result.totals.cycles == 320 / 2
    assert [memory.timing.stall_cycles for memory in result.memories.values()] == [160 - 128, 0]


@pytest.mark.parametrize(("power_gating", "powered"), [(False, 8), (True, 4)])
def test_leakage_area_and_utilisation(power_gating, powered):
    architecture = Architecture(
        [
            Memory("DRAM", leakage_pj_per_cycle=1, area_um2=0),
            Fanout("Rows", mesh=8, dims=["M"], power_gating=power_gating, area_um2=5),
            Memory("Buffer", leakage_pj_per_cycle=0.5, area_um2=100),
            Compute("MAC", cycles_per_mac=2, leakage_pj_per_cycle=0.25, area_um2=10),
        ]
    )

    totals = evaluate(GEMM, architecture, Mapping(LOOPS)).totals

    assert (totals.cycles, totals.utilisation, totals.area_um2) == (256, 0.5, 5 + 8 * 110)
    assert totals.energy_pj == 256 * (1 + 0.75 * powered)


@pytest.mark.parametrize(("bounding_box", "footprint", "reads"), [(False, 3, 3 + 3 * 3), (True, 5, 5 + 3 * 1)])
def test_a_bounding_box_counts_the_gaps_of_a_dilated_window(bounding_box, footprint, reads):
    workload = Workload({"P": 4, "R": 3}, input=["P + 2*R"], weight=["R"], output=["P"])
    mapping = Mapping({"DRAM": [("P", 4)], "Buffer": [("R", 3)]})

    memories = evaluate(workload, tiny(), mapping, Options(bounding_box=bounding_box)).memories

    assert memories["Buffer"].footprints["input"] == footprint
    assert memories["DRAM"].accesses["input"].reads == reads


def test_padded_points_cost_as_much_as_real_ones():
    padded = evaluate(product(7, 8, 8), tiny(), Mapping(LOOPS), Options(allow_padding=True))

    assert padded.padding == {"M": 1}
    assert padded.totals == evaluate(GEMM, tiny(), Mapping(LOOPS)).totals


@pytest.mark.parametrize(
    ("changes", "loops", "level", "message"),
    [
        ({}, {"DRAM": [("M", 2)], "Buffer": [("K", 8), ("N", 8)]}, "Buffer", "Buffer needs 80 values and holds 64"),
        ({"buffer": {"buffering": 3}}, {}, "Buffer", r"78 values .* \(input 16 \+ weight 8 \+ output 2, in 3 copies\)"),
        ({}, {"DRAM": [("N", 4)], "Rows": [("M", 8)]}, "Rows", "Rows needs 8 instances and has 4"),
        ({}, {"Rows": [("K", 4)]}, "Rows", r"Rows unrolls K, but its dims are \[M\]"),
        ({}, {"DRAM": [("N", 4)]}, None, "the loops of M cover 4 of its 8 points"),
        ({}, {"DRAM": [("N", 5), ("M", 2)]}, None, "cover 10 points of 8; that needs allow_padding"),
        ({}, {"Bufer": []}, "Bufer", "there is no level Bufer"),
        ({}, {"DRAM": [("X", 2)]}, "DRAM", "DRAM loops over X, but the dimensions are M, K, N"),
        ({}, {"DRAM": [("N", 2), ("N", 2)]}, "DRAM", "N appears twice in the loops of DRAM"),
        ({}, {"DRAM": [("N", 0)]}, "DRAM", "the trips of N at DRAM must be a whole number"),
        ({"buffer": {"factor_constraints": {"K": {"max": 4}}}}, {}, "Buffer", "K = 8, but .* at most 4"),
        ({"buffer": {"factor_constraints": {"M": {"min": 2}}}}, {}, "Buffer", "M = 1, but .* at least 2"),
        ({"buffer": {"factor_constraints": {"N": {"eq": 256}}}}, {}, "Buffer", "N = 2, but .* exactly 8"),
        ({"dram": {"loop_order": ["M", "N"]}}, {}, "DRAM", r"its loops \[N, M\], but its loop order is \[M, N\]"),
    ],
)
def test_an_invalid_mapping_names_the_level_and_the_numbers(changes, loops, level, message):
    with pytest.raises(InvalidMappingError, match=message) as raised:
        evaluate(GEMM, tiny(**changes), Mapping(LOOPS | loops))
    assert raised.value.level == pickle.loads(pickle.dumps(raised.value)).level == level


def is_valid(workload, architecture, loops):
    try:
        evaluate(workload, architecture, Mapping(loops))
    except InvalidMappingError:
        return False
    return True


@pytest.mark.parametrize(
    ("order", "valid", "invalid"),
    [
        ("MK", ["MKN", "NMK", "MNK", "NK"], ["KM", "KNM"]),
        ("_K_", ["MKN", "NKM", "MN", "KN", "MK"], ["MNK", "KMN"]),
        ("K__", ["KMN", "KNM", "NM"], ["MK", "NKM"]),
        # No constraint names G, so it goes outside the template, which M and N fill.
        ("K__", ["GKMN", "GN"], ["KG", "MG"]),
        ("MKN", ["MKNG", "MGKN"], []),
    ],
)
def test_loop_orders(order, valid, invalid):
    architecture = tiny(dram={"loop_order": list(order)}, rows={"dims": ["M", "N"]})
    for dims in valid + invalid:
        sizes = {dim: 2 if dim in dims else 1 for dim in "GMKN"}
        workload = Workload(sizes, ["G", "K", "N"], ["G", "M", "K"], ["G", "M", "N"])
        assert is_valid(workload, architecture, {"DRAM": [(dim, 2) for dim in dims]}) == (dims in valid), dims


def test_constraints_follow_the_kind_of_workload():
    architecture = tiny(rows={"dims": {"product": ["K"], "convolution": ["M"]}})
    over_m = {"Rows": [("M", 4)]}

    assert is_valid(convolution(4, 1, 1, 1), architecture, over_m)
    assert not is_valid(product(4, 1, 1), architecture, over_m)
    assert is_valid(product(1, 4, 1), architecture, {"Rows": [("K", 4)]})
