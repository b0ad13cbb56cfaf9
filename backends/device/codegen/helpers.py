"""Definitions that generated code may call. A source holds only those that it names."""

from __future__ import annotations

import re
from functools import cache

from .spelling import OPENCL, SPELLINGS, Spelling

VECTOR_WIDTHS = (2, 4, 8, 16)
_DOUBLES = ("double", "double3", *(f"double{lanes}" for lanes in VECTOR_WIDTHS))

_COMMON = {
    "from_bf16": "$inline float from_bf16($ushort bits) { return as_float(($uint)bits << 16); }",
    "to_bf16": """\
$inline $ushort to_bf16(float x) {
  const $uint bits = as_int(x);
  return x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}""",
    "integer_power": """\
$inline $long integer_power($long base, $long exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? (exponent & 1 ? base : 1) : 0;
  $ulong power = 1;
  for ($ulong square = base; exponent; exponent >>= 1, square *= square) if (exponent & 1) power *= square;
  return power;
}""",
}

_OPENCL = {
    "image_sampler": "__constant sampler_t image_sampler = "
    "CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;",
    "from_f16": "$inline float from_f16(ushort bits) { return vload_half(0, (const half*)&bits); }",
    "to_f16": """\
$inline ushort to_f16(float x) {
  ushort bits;
  vstore_half_rte(x, 0, (half*)&bits);
  return bits;
}""",
}

_CUDA = {
    "as_float": "$inline float as_float(int bits) { return __int_as_float(bits); }",
    "as_int": "$inline int as_int(float x) { return __float_as_int(x); }",
    "as_double": "$inline double as_double(long long bits) { return __longlong_as_double(bits); }",
    "as_long": "$inline long long as_long(double x) { return __double_as_longlong(x); }",
    "INFINITY": "#ifndef INFINITY\n#define INFINITY __int_as_float(0x7f800000)\n#endif",
    "NAN": "#ifndef NAN\n#define NAN __int_as_float(0x7fc00000)\n#endif",
    "clz": "$inline int clz($ulong x) { return __clzll(x); }",
    "popcount": "$inline int popcount($ulong x) { return __popcll(x); }",
    "mul_hi": """\
$inline $long mul_hi($long a, $long b) { return __mul64hi(a, b); }
$inline $ulong mul_hi($ulong a, $ulong b) { return __umul64hi(a, b); }""",
    "from_f16": """\
$inline float from_f16($ushort bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}""",
    "to_f16": """\
$inline $ushort to_f16(float x) {
  $ushort bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}""",
}

# The series of exp(r) on |r| <= ln(2) / 2. Adding 1.5 * 2^23 rounds to an integer. The power of two is applied in
# halves, so that results near overflow and below the normal range come out right.
_VECTOR_EXP = """\
$inline float$n exp_float$n(float$n x) {
  x = x < -104.0f ? -104.0f : x;
  x = x > 89.0f ? 89.0f : x;
  const float$n shifted = x * 1.44269504f + 12582912.0f;
  const float$n n = shifted - 12582912.0f;
  const float$n coarse = n * -0.693359375f + x;
  const float$n r = n * 2.12194440e-4f + coarse;
  const float$n tail = ((r * (1.0f / 5040) + 1.0f / 720) * r + 1.0f / 120) * r + 1.0f / 24;
  const float$n series = (((tail * r + 1.0f / 6) * r + 0.5f) * r + 1.0f) * r + 1.0f;
  const uint$n power = as_uint$n(shifted) - (0x4b400000u - 254), part = power >> 1;
  return series * as_float$n(part << 23) * as_float$n((power - part) << 23);
}"""


@cache
def _definitions(target: str) -> dict[str, str]:
    spelling = SPELLINGS[target]
    words = {"inline": spelling.function, "long": spelling.signed[64], "ulong": spelling.unsigned[64]}
    words |= {"ushort": spelling.unsigned[16], "uint": spelling.unsigned[32]}
    table = (_OPENCL if spelling is OPENCL else _CUDA) | _COMMON
    for lanes in VECTOR_WIDTHS if spelling is OPENCL else ():
        table[f"exp_float{lanes}"] = _VECTOR_EXP.replace("$n", str(lanes))
        for element, size in (("char", 1), ("short", 2), ("int", 4), ("long", 8), ("float", 4), ("double", 8)):
            # Vectors are read through these, since vloadn() is twice as slow on PoCL.
            vector = f"{element}{lanes}"
            table[f"loose_{vector}"] = f"typedef {vector} loose_{vector} __attribute__((aligned({size})));"
    return {key: re.sub(r"\$(\w+)", lambda word: words[word[1]], text) for key, text in table.items()}


def helpers_for(text: str, spelling: Spelling) -> list[str]:
    """The definitions that the text needs, each after those that it needs itself."""
    named, needed = set(re.findall(r"\w+", text)), []
    for name, definition in reversed(_definitions(spelling.name).items()):
        if name in named:
            needed.append(definition)
            named.update(re.findall(r"\w+", definition))
    if spelling is OPENCL and not named.isdisjoint(_DOUBLES):
        needed.append("#pragma OPENCL EXTENSION cl_khr_fp64 : enable")
    return needed[::-1]
