"""Builds and runs small programs."""

import numpy as np

from stair.backends import load
from stair.ir import verify
from stair.passes import run_pipeline

STAGES = ("", "ga-to-gapp", "ga-to-gapp,gapp-to-arith")
ARITHMETIC = ("arith.mulf", "arith.addf", "arith.subf", "arith.divf")


def lowered(module, pipeline):
    copy = module.clone()
    run_pipeline(copy, pipeline)
    verify(copy)
    return copy


def operations(module, pipeline="ga-to-gapp,gapp-to-arith"):
    return sum(op.name in ARITHMETIC for op in lowered(module, pipeline).walk())


def result_types(module):
    return module.block.first_op.function_type.results


def whole_results(dense, module, arguments, pipeline=""):
    """Each result for one element, with all the blades of the algebra."""
    results = load(lowered(module, pipeline))(*arguments)
    return [dense.spread(type.blades, result) for type, result in zip(result_types(module), results, strict=True)]


def assert_close(got, wanted, tolerance=1e-9):
    np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * max(1, np.max(np.abs(wanted), initial=0)))
