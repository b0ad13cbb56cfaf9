"""What a script's pragmas ask for."""

from __future__ import annotations

import re

from ...dialects.ga.algebra import Algebra
from ...ir import Location, did_you_mean

_NAME = r"[A-Za-z_$][A-Za-z0-9_$]*"
_HINTS = ("range", "unroll", "count")
_FOR_OTHER_TOOLS = ("insert", "return", "segments", "triangles")
_KNOWN = ("output", "onlyEvaluate", "in2out", "normalize", *_HINTS, *_FOR_OTHER_TOOLS)


def _names(text: str) -> list[str]:
    names = text.replace(",", " ").split()
    for name in names:
        if not re.fullmatch(_NAME, name):
            raise ValueError(f"expected the name of a variable, found '{name}'")
    return names


class Pragmas:
    def __init__(self, algebra: Algebra) -> None:
        self._algebra = algebra
        self.blades: dict[str, set[int]] = {}
        self.only_evaluated: set[str] = set()
        self.input_order: list[str] = []
        self.output_order: list[str] = []
        self.normalizes = False
        # Where each variable that a pragma takes to be defined is named.
        self.mentions: dict[str, Location] = {}

    def read(self, line: str, location: Location) -> str | None:
        """Take in one pragma. If it is skipped, the note that says so."""
        text = re.sub(r"//.*|/\*.*?(?:\*/|$)", " ", line.partition("#pragma")[2]).strip().removesuffix(";")
        word, rest = (*text.split(maxsplit=1), "", "")[:2]
        if word not in _KNOWN:
            raise ValueError(f"there is no pragma '{word}'{did_you_mean(word, _KNOWN)}")
        if word in _FOR_OTHER_TOOLS:
            return f"the pragma '{word}' is skipped: it is for Gaalop's viewer or its other targets"
        if word == "normalize":
            self.normalizes = True
        elif word == "output":
            self._output(rest, location)
        elif word == "onlyEvaluate":
            self.only_evaluated.update(self._mentioned(rest, location))
        elif word == "in2out":
            sides = re.split("[-=]>", rest)
            if len(sides) != 2:
                raise ValueError("expected 'in2out INPUTS -> OUTPUTS'")
            self.input_order += _names(sides[0])
            self.output_order += self._mentioned(sides[1], location)
        return None

    def _mentioned(self, text: str, location: Location) -> list[str]:
        names = _names(text)
        self.mentions |= dict.fromkeys(names, location)
        return names

    def _output(self, text: str, location: Location) -> None:
        words = re.sub(r" ?\^ ?", "^", " ".join(re.sub(r"[(),]", " ", text).split())).split()
        if len(words) < 2:
            raise ValueError("expected 'output VARIABLE BLADE...', as in 'output x 1.0 e1^e2'")
        blades = self.blades.setdefault(self._mentioned(words[0], location)[0], set())
        blades.update(self._algebra.read_blade("1" if word == "1.0" else word)[0] for word in words[1:])
