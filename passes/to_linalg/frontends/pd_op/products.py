"""Rules for matrix products, `einsum` and convolutions."""

from __future__ import annotations

import operator
import re
from collections import Counter
from collections.abc import Hashable, Sequence

from .....ir import TensorType
from ... import emit
from ...emit import CannotLower, Scalar, Slide, Tensor
from .table import Call, rule
from .windows import paddings, per_axis


def _matmul(x: Tensor, y: Tensor, transposes_x: bool = False, transposes_y: bool = False) -> Tensor:
    """As numpy's. Batch axes are labelled from the last, so that they line up."""

    def labels(operand: Tensor, matrix: str) -> list[Hashable]:
        return [*range(operand.rank - 2, 0, -1), *matrix] if operand.rank > 1 else ["k"]

    batch = range(max(x.rank, y.rank) - 2, 0, -1)
    result = [*batch, *"m" * (x.rank > 1), *"n" * (y.rank > 1)]
    left, right = labels(x, "km" if transposes_x else "mk"), labels(y, "nk" if transposes_y else "kn")
    if x.shape[left.index("k")] != y.shape[right.index("k")]:
        raise ValueError(f"cannot multiply the shapes {list(x.shape)} and {list(y.shape)}")
    return emit.contract(x, left, y, right, result)


@rule("matmul", "bmm", "mv")
def _product(call: Call) -> Tensor:
    return _matmul(call[0], call[1], call.flag("transpose_x"), call.flag("transpose_y"))


@rule("addmm")
def _addmm(call: Call) -> Tensor:
    alpha, beta = call.number("alpha", default=1), call.number("beta", default=1)
    return emit.elementwise(lambda start, product: beta * start + alpha * product, call[0], _matmul(call[1], call[2]))


@rule("dot")
def _dot(call: Call) -> Tensor:
    if call[0].shape != call[1].shape:
        raise ValueError(f"cannot multiply the shapes {list(call[0].shape)} and {list(call[1].shape)}")
    labels = range(call[0].rank)
    return emit.contract(call[0], labels, call[1], labels, labels[:-1])


@rule("bilinear")
def _bilinear(call: Call) -> Tensor:
    product = emit.contract(emit.contract(call[0], "bi", call[2], "oij", "boj"), "boj", call[1], "bj", "bo")
    return emit.elementwise(operator.add, product, call[3]) if call.has(3) else product


@rule("rnn")
def _fused_rnn(call: Call) -> Tensor:
    """Its products have no lowering, but what follows it has."""
    sequence, states = call.op.operands[0].type, call.op.operands[1].type
    if not isinstance(sequence, TensorType):
        raise CannotLower
    output = TensorType([*sequence.dims[:2], call.declared.dims[2]], call.element)
    call.keep(output, call.op.results[1].type, states)


def _labels(term: str, rank: int) -> list[Hashable]:
    """The axes under `...` are numbered from the last."""
    before, dots, after = term.partition("...")
    hidden = rank - len(before + after)
    if not re.fullmatch("[A-Za-z]*", before + after) or hidden < 0 or (hidden and not dots):
        raise ValueError(f"has the subscripts '{term}' for a tensor of rank {rank}")
    return [*before, *range(hidden, 0, -1), *after]


def _summed_into(operand: Tensor, labels: Sequence[Hashable], wanted: Sequence[Hashable]) -> Tensor:
    order = list(dict.fromkeys([*wanted, *labels]))
    loops = dict(zip(order, emit.loops(len(order)), strict=True))
    shape = [operand.shape[labels.index(label)] for label in wanted]
    zeros = emit.filled(shape, Scalar(operand.builder, operand.element, 0))
    source, target = (operand, [loops[label] for label in labels]), (zeros, emit.loops(len(wanted)))
    return emit.accumulate(lambda x, total: total + x, [source], [target], len(order))[0]


@rule("einsum")
def _einsum(call: Call) -> Tensor:
    """Paddle has already broken a longer product into ops of at most two operands."""
    operands = call.tensors(0)
    inputs, arrow, output = call.word("equation").replace(" ", "").partition("->")
    if len(operands) != len(terms := inputs.split(",")):
        raise ValueError(f"has subscripts for {len(terms)} operands, and is given {len(operands)}")
    if len(operands) > 2:
        raise CannotLower
    labels = [_labels(term, operand.rank) for term, operand in zip(terms, operands, strict=True)]
    hidden = max(sum(isinstance(label, int) for label in own) for own in labels)
    if not arrow:
        output = "..." + "".join(sorted(it for it, count in Counter(re.sub("[.,]", "", inputs)).items() if count == 1))
    result = _labels(output, len(output.replace("...", "")) + hidden * ("..." in output))
    if len(set(result)) != len(result) or not set(result) <= {label for own in labels for label in own}:
        raise ValueError(f"cannot give the subscripts '{output}' from '{inputs}'")
    if len(operands) == 1:
        return _summed_into(operands[0], labels[0], result)
    return emit.contract(operands[0], labels[0], operands[1], labels[1], result)


def _layouts(call: Call, kernel: str) -> tuple[str, str, str]:
    if call[0].rank != call[1].rank or not 3 <= call[0].rank <= 5:
        raise ValueError(f"cannot convolve {list(call[0].shape)} with {list(call[1].shape)}")
    spatial = "DHW"[5 - call[0].rank :]
    image = f"N{spatial}C" if call.is_channel_last else f"NC{spatial}"
    return image, kernel + spatial, image


def _slides(call: Call) -> list[Slide]:
    image, taps = call[0], call[1].shape[2:]
    lengths = [image.shape[axis] for axis in call.spatial_axes(image)]
    strides, dilations = per_axis(call, "strides", len(taps)), per_axis(call, "dilations", len(taps))
    # Paddle's SAME padding overrides the dilation.
    if call.word("padding_algorithm", "EXPLICIT") == "SAME":
        dilations = [1] * len(taps)
    return list(map(Slide, strides, paddings(call, lengths, taps, strides), dilations))


@rule("conv2d", "conv3d", "depthwise_conv2d", "depthwise_conv3d")
def _convolution(call: Call) -> Tensor:
    layouts, groups = _layouts(call, "OI"), call.integer("groups", default=1)
    return emit.convolution(call[0], call[1], layouts, _slides(call), groups=groups)


@rule("conv2d_transpose", "conv3d_transpose", "depthwise_conv2d_transpose")
def _transposed_convolution(call: Call) -> Tensor:
    image, kernel, layouts, groups = call[0], call[1], _layouts(call, "IO"), call.integer("groups", default=1)
    inputs, outputs, *taps = kernel.shape
    wanted = call.integers("output_size", 2, [])
    extras = call.integers("output_padding", default=[]) or [0] * len(taps)
    slides = []
    for at, (axis, forward) in enumerate(zip(call.spatial_axes(image), _slides(call), strict=True)):
        low, high = (forward.reach(taps[at]) - 1 - edge for edge in forward.padding)
        slide = Slide(1, (low, high), forward.dilation, spacing=forward.stride)
        extra = wanted[at] - slide.steps(image.shape[axis], taps[at]) if wanted else extras[at]
        slides.append(slide._replace(padding=(low, high + extra)))
    # Paddle stacks the groups along the kernel's inputs, and the emitter along its outputs.
    if groups > 1:
        grouped = emit.reshape(kernel, [groups, inputs // groups, outputs, *taps])
        swapped = emit.transpose(grouped, [1, 0, *range(2, grouped.rank)]) if inputs > groups else grouped
        kernel = emit.reshape(swapped, [inputs // groups, groups * outputs, *taps])
    return emit.convolution(image, kernel, layouts, slides, groups=groups, flipped=[True] * len(taps), transposed=True)
