"""Reads a pipeline such as `canonicalize,map{arch=eyeriss effort=2}` into passes that are ready to run."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from functools import partial
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

from ..ir import Operation, did_you_mean
from ..ir.diagnostics import Source
from ..ir.registry import load_plugin, plugins

P = TypeVar("P", bound=Callable[..., Any])
_GROUP = "stair.passes"
_QUOTED = r""""[^"]*"|'[^']*'"""
_PASS = re.compile(rf"""\s*([\w.-]+)\s*(?:\{{((?:{_QUOTED}|[^{{}}"'])*)\}})?\s*(?:,(?=\s*\S)|\Z)""")
# As mlir-opt writes them: `builtin.module(cse)`.
_NESTED = re.compile(r"\s*[\w.]+\(")
_OPTION = re.compile(rf"([^\s,=]+)(?:\s*=\s*({_QUOTED}|[^\s,]*))?")
_registered: dict[str, Callable[..., Any]] = {}


class Step(NamedTuple):
    """A pass with its options bound. `run` may say whether it changed anything."""

    name: str
    run: Callable[[Operation], bool | None]


def register_pass(name: str) -> Callable[[P], P]:
    """Let pipelines name a pass: a function `(module, *, options)`, or a class of options with `__call__`."""

    def register(definition: P) -> P:
        _registered[name] = definition
        return definition

    return register


def pass_names() -> list[str]:
    return sorted({*plugins(_GROUP), *_registered})


def find_pass(name: str) -> Any:
    return _registered.get(name) or load_plugin(_GROUP, name)


def pass_options(definition: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The options by their names in a pipeline, which have dashes for underscores."""
    parameters = list(inspect.signature(definition, eval_str=True).parameters.values())
    options = parameters if inspect.isclass(definition) else parameters[1:]
    return {it.name.replace("_", "-"): it for it in options if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)}


def _type_of(option: inspect.Parameter) -> Any:
    """Without an annotation it is that of the default, so that `false` does not arrive as a string that is true."""
    annotation = type(option.default) if option.annotation is option.empty else option.annotation
    if get_origin(annotation) in (Union, UnionType):
        return next(choice for choice in get_args(annotation) if choice is not NoneType)
    return annotation


def _convert(text: str, annotation: Any) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal or annotation is bool:
        choices = {str(choice).lower(): choice for choice in arguments or (True, False)}
        if text.lower() not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return choices[text.lower()]
    if annotation not in (int, float):
        return text
    try:
        return annotation(text)
    except ValueError:
        raise ValueError("an integer" if annotation is int else "a number") from None


def _step(source: Source, found: re.Match[str]) -> Step:
    name = found[1]
    if name not in pass_names():
        raise source.error(found.start(1), f"there is no pass '{name}'{did_you_mean(name, pass_names())}")
    definition = find_pass(name)
    options, given = pass_options(definition), {}
    for option in _OPTION.finditer(source.text, *found.span(2)) if found[2] else ():
        key, text = option[1].replace("_", "-"), "true" if option[2] is None else option[2]
        if key not in options:
            hint = did_you_mean(key, options) or (f"; it has {', '.join(options)}" if options else "")
            raise source.error(option.start(), f"'{name}' has no option '{key}'{hint}")
        keyword, kind = options[key].name, _type_of(options[key])
        if keyword in given:
            raise source.error(option.start(), f"'{key}' is given twice")
        if option[2] is None and kind is not bool:
            raise source.error(option.start(), f"'{key}' needs a value, as in {name}{{{key}=...}}")
        try:
            given[keyword] = _convert(text[1:-1] if text[:1] in "\"'" else text, kind)
        except ValueError as error:
            raise source.error(option.start(), f"'{key}' takes {error}, not '{text}'") from None
    for key, parameter in options.items():
        if parameter.default is parameter.empty and parameter.name not in given:
            raise source.error(found.start(1), f"'{name}' needs the option '{key}', as in {name}{{{key}=...}}")
    run: Any = definition(**given) if inspect.isclass(definition) else partial(definition, **given)
    return Step(name, run)


def parse_pipeline(text: str) -> list[Step]:
    source, steps, position = Source(text, "<pipeline>"), [], 0
    while text[position:].strip():
        found = _PASS.match(text, position)
        if found is None:
            if _NESTED.match(text, position):
                raise source.error(position, "passes run on the whole module, so list them with no op around them")
            raise source.error(position, "expected a pass such as 'cse' or 'map{arch=eyeriss}', then ',' or the end")
        steps.append(_step(source, found))
        position = found.end()
    return steps
