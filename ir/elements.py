"""Constant tensors. numpy is imported only when an array is asked for."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from attrs import field, frozen

from .terms import Attribute, Type
from .types import ComplexType, FloatType, IndexType, IntegerType, ShapedType, f32, f64, i1

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

Scalar = IntegerType | IndexType | FloatType


def numpy_dtype(type: Type) -> np.dtype[Any]:
    """The smallest numpy type that holds every value of a scalar type."""
    import numpy as np

    if type == i1:
        return np.dtype(bool)
    if isinstance(type, IntegerType | IndexType):
        sign = "u" if isinstance(type, IntegerType) and type.signedness == "unsigned" else "i"
        size = next((size for size in (1, 2, 4, 8) if type.width <= 8 * size), None)
        return np.dtype(f"{sign}{size}" if size else object)
    if isinstance(type, FloatType):
        if type.encoding.numpy_name and not type.encoding.struct_code:
            import ml_dtypes

            return np.dtype(getattr(ml_dtypes, type.encoding.numpy_name))
        return np.dtype(type.encoding.numpy_name or ("float32" if type.width <= 32 else "float64"))
    if isinstance(type, ComplexType):
        return np.dtype("complex64" if type.element == f32 else "complex128")
    raise ValueError(f"numpy has no type for {type}")


def scalar_parts(element: Type) -> tuple[Scalar, int]:
    """The scalar that an element is made of, and how many of them."""
    scalar, count = (element.element, 2) if isinstance(element, ComplexType) else (element, 1)
    if not isinstance(scalar, Scalar):
        raise ValueError(f"{element} is not a type of number")
    return scalar, count


def byte_width(scalar: Scalar) -> int:
    return max(1, (scalar.width + 7) // 8)


def pack(words: Iterable[int], scalar: Scalar) -> bytes:
    """Integers, or the bits of floats, as little-endian bytes."""
    size, mask = byte_width(scalar), (1 << scalar.width) - 1
    return b"".join([(word & mask).to_bytes(size, "little") for word in words])


def _matches_numpy(element: Type) -> bool:
    if isinstance(element, FloatType):
        return bool(element.encoding.numpy_name)
    if isinstance(element, ComplexType):
        return element.element in (f32, f64)
    return element == i1 or scalar_parts(element)[0].width in (8, 16, 32, 64)


@frozen(cache_hash=True)
class DenseElementsAttr(Attribute):
    """`dense<...>`: the little-endian bytes of a numpy array. Equal elements are held once."""

    type: ShapedType
    data: bytes = field(repr=False)

    def __attrs_post_init__(self) -> None:
        size, count, data = self._element_size, self.type.size, self.data
        if len(data) not in (size, size * count):
            raise ValueError(f"{self.type} takes {size * count} bytes, not {len(data)}")
        if count == 0 or (len(data) > size and data.startswith(memoryview(data)[size:])):
            object.__setattr__(self, "data", data[: size if count else 0])

    @staticmethod
    def of(values: ArrayLike, type: ShapedType) -> DenseElementsAttr:
        """From an array of the type's size, or from one number for every element."""
        import numpy as np

        array = np.asarray(values).astype(numpy_dtype(type.element))
        if _matches_numpy(type.element):
            return DenseElementsAttr(type, array.tobytes())
        scalar, count = scalar_parts(type.element)
        numbers = (np.stack([np.real(array), np.imag(array)], -1) if count == 2 else array).ravel().tolist()
        encode = scalar.encoding.encode if isinstance(scalar, FloatType) else int
        return DenseElementsAttr(type, pack(map(encode, numbers), scalar))

    @property
    def _element_size(self) -> int:
        scalar, count = scalar_parts(self.type.element)
        return byte_width(scalar) * count

    @property
    def is_splat(self) -> bool:
        return len(self.data) == self._element_size

    def words(self) -> list[int]:
        """The stored scalars: integers as they are, and floats as their bits."""
        scalar, _ = scalar_parts(self.type.element)
        size, span, data = byte_width(scalar), 1 << scalar.width, self.data
        words = [int.from_bytes(data[at : at + size], "little") % span for at in range(0, len(data), size)]
        if isinstance(scalar, FloatType) or scalar == i1 or getattr(scalar, "signedness", "") == "unsigned":
            return words
        return [word - span if 2 * word >= span else word for word in words]

    @property
    def array(self) -> NDArray[Any]:
        """A read-only array. A splat is broadcast, so it takes no memory."""
        import numpy as np

        dtype, shape = numpy_dtype(self.type.element), self.type.static_shape
        if _matches_numpy(self.type.element):
            flat = np.frombuffer(self.data, dtype)
        else:
            scalar, count = scalar_parts(self.type.element)
            numbers = list(map(scalar.encoding.decode, self.words())) if isinstance(scalar, FloatType) else self.words()
            flat = np.array(numbers, dtype) if count == 1 else np.array(numbers, float).view(complex)
        return np.broadcast_to(flat.reshape(() if self.is_splat else shape), shape)


@frozen(cache_hash=True)
class DenseStringsAttr(Attribute):
    """`dense<...>` of strings, in row-major order. Equal elements are held once."""

    type: ShapedType
    values: tuple[str, ...]

    def __attrs_post_init__(self) -> None:
        if len(set(self.values)) == 1:
            object.__setattr__(self, "values", self.values[:1])


@frozen
class DenseResourceAttr(Attribute):
    """Elements that are stored under `name` in the file's resource section, or left out of it."""

    type: ShapedType
    name: str


@frozen
class SparseElementsAttr(Attribute):
    type: ShapedType
    indices: DenseElementsAttr
    values: DenseElementsAttr | DenseStringsAttr
