"""Ops that stand for library routines: random numbers, batch normalisation, transforms and factorisations."""

from __future__ import annotations

from ...ir import IntegerType, KeepsGenericForm, Operand, Property, Result, TensorType
from .attributes import AXES, enumeration
from .base import INTEGERS, SCALAR, TENSOR, HloOp, shape_of


class RngOp(HloOp, name="stablehlo.rng"):
    """Random numbers: uniform between `a` and `b`, or normal with mean `a` and deviation `b`."""

    a, b, shape, result = Operand(SCALAR), Operand(SCALAR), Operand(INTEGERS), Result(TENSOR)
    rng_distribution = Property(enumeration("rng_distribution", "UNIFORM NORMAL"))
    traits, format = (KeepsGenericForm,), "$a, $b, $shape, distribution = $rng_distribution : functional-type"

    def verify(self) -> None:
        self.check_shape("its sizes", self.shape, [len(shape_of(self.result))])
        self.check_elements(self.a, self.b, self.result)


class RngBitGeneratorOp(HloOp, name="stablehlo.rng_bit_generator"):
    """The generator's next state, and random bits."""

    initial_state, output_state, output = Operand(TENSOR), Result(like="initial_state"), Result(TENSOR)
    rng_algorithm = Property(enumeration("rng_algorithm", "DEFAULT THREE_FRY PHILOX"))
    format = "$initial_state, algorithm = $rng_algorithm : functional-type"


class BatchNormInferenceOp(HloOp, name="stablehlo.batch_norm_inference"):
    """Normalises each feature by a given mean and variance, then scales and shifts it."""

    operand, scale, offset = Operand(TENSOR), Operand(TENSOR), Operand(TENSOR)
    mean, variance, result = Operand(TENSOR), Operand(TENSOR), Result(TENSOR)
    epsilon, feature_index = Property(float), Property(int)

    def verify(self) -> None:
        shape = shape_of(self.operand)
        self.check_axes("'feature_index'", [self.feature_index], len(shape))
        for statistic in self.operands[1:]:
            self.check_shape("its scale, offset, mean and variance", statistic, [shape[self.feature_index]])
        self.check_result(shape, *self.operands)


class FftOp(HloOp, name="stablehlo.fft"):
    """A Fourier transform over the last axes."""

    operand, result = Operand(TENSOR), Result(TENSOR)
    fft_type, fft_length = Property(enumeration("fft_type", "FFT IFFT RFFT IRFFT")), Property(AXES)
    format = "$operand, type = $fft_type, length = $fft_length : functional-type"


class CholeskyOp(HloOp, name="stablehlo.cholesky"):
    """The Cholesky factor of each matrix."""

    operand, result, lower = Operand(TENSOR), Result(like="operand"), Property(bool, default=None)
    format = "$operand{, lower = $lower} : type($result)"


class _ProcessOp(HloOp):
    result = Result(TensorType((), IntegerType(32, "unsigned")))
    format = "attr-dict : type($result)"


class PartitionIdOp(_ProcessOp, name="stablehlo.partition_id"):
    """The number of the partition that runs this."""


class ReplicaIdOp(_ProcessOp, name="stablehlo.replica_id"):
    """The number of the replica that runs this."""
