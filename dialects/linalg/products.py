"""Named ops that sum products."""

from __future__ import annotations

from typing import ClassVar

from ...ir import AffineMap, Builder, Value
from .named import CAST, NamedOp, RemappableOp, maps_of, multiply_add


class ProductOp(NamedOp):
    """Adds products to its output, at the indices that `formula` gives. See `maps_of`."""

    formula: ClassVar[str]
    input_count = 2

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return maps_of(self.formula)

    def compute(self, build: Builder, *scalars: Value) -> Value:
        return multiply_add(build, scalars)


class _ContractionOp(RemappableOp):
    formula: ClassVar[str] = ""
    cast, input_count = CAST, 2

    def usual_maps(self) -> tuple[AffineMap, ...] | None:
        return maps_of(self.formula) if self.formula else None

    def compute(self, build: Builder, *scalars: Value) -> Value:
        return multiply_add(build, scalars, self.cast == "cast_unsigned")

    def verify(self) -> None:
        super().verify()
        if any(len(set(map.selection or ())) < len(map.results) for map in self.maps):
            raise self.error("takes only maps whose results are plain and distinct loops")
        for usual, map in zip(self.usual_maps() or (), self.maps[:2], strict=False):
            if map.num_dims != usual.num_dims or not set(map.results) <= set(usual.results):
                raise self.error(f"takes only maps that reorder or leave out the results of {usual}")


class ContractOp(_ContractionOp, name="linalg.contract"):
    """Sums products over the loops that the output's map leaves out."""

    def verify(self) -> None:
        super().verify()
        lhs, rhs, output = (set(map.results) for map in self.maps)
        if lhs - output != rhs - output or lhs <= output:
            raise self.error("needs one or more loops that its output leaves out, and both inputs must have them all")


class MatmulOp(_ContractionOp, name="linalg.matmul"):
    """Adds the product of two matrices to a third."""

    formula = "mnk: mk, kn -> mn"


class BatchMatmulOp(_ContractionOp, name="linalg.batch_matmul"):
    """A batch of matrix products."""

    formula = "bmnk: bmk, bkn -> bmn"


class BatchReduceMatmulOp(_ContractionOp, name="linalg.batch_reduce_matmul"):
    """The sum of a batch of matrix products."""

    formula = "bmnk: bmk, bkn -> mn"


class QuantizedMatmulOp(ProductOp, name="linalg.quantized_matmul"):
    """A matrix product, with a zero point for each factor."""

    formula, input_count = "mnk: mk, kn, , -> mn", 4


class QuantizedBatchMatmulOp(ProductOp, name="linalg.quantized_batch_matmul"):
    """A batch of matrix products, with a zero point for each factor."""

    formula, input_count = "bmnk: bmk, bkn, , -> bmn", 4


class MatvecOp(ProductOp, name="linalg.matvec"):
    """A matrix times a vector."""

    formula = "mk: mk, k -> m"


class VecmatOp(ProductOp, name="linalg.vecmat"):
    """A vector times a matrix."""

    formula = "nk: k, kn -> n"


class BatchMatvecOp(ProductOp, name="linalg.batch_matvec"):
    """A batch of matrices times vectors."""

    formula = "bmk: bmk, bk -> bm"


class BatchVecmatOp(ProductOp, name="linalg.batch_vecmat"):
    """A batch of vectors times matrices."""

    formula = "bnk: bk, bkn -> bn"


class DotOp(ProductOp, name="linalg.dot"):
    """The inner product of two vectors."""

    formula = "k: k, k ->"


class Mmt4DOp(ProductOp, name="linalg.mmt4d"):
    """A tiled matrix times the transpose of another."""

    formula = "mnkxyz: mkxz, nkyz -> mnxy"


class BatchMmt4DOp(ProductOp, name="linalg.batch_mmt4d"):
    """A batch of tiled matrices times the transposes of others."""

    formula = "bmnkxyz: bmkxz, bnkyz -> bmnxy"
