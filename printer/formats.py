"""Prints an op, a type or an attribute by its format string."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from ..ir import Attribute, NoCustomForm, Operation, Property, SingleBlock
from ..ir.definition import Definition
from ..ir.fields import REQUIRED, Field, Part
from ..ir.formats import AttributeDict, Element, Group, Signature, TypeOf, Variable, leaves, op_format, term_format
from ..ir.kinds import spell_value
from ..ir.terms import Term

if TYPE_CHECKING:
    from .mlir import MlirPrinter

# A literal, or what writes one element of an op's format.
Writer = str | Callable[[Operation, "MlirPrinter"], object]


def print_term(term: Term, printer: MlirPrinter, elements: list[Element] | None = None) -> None:
    for element in term_format(type(term)) if elements is None else elements:
        if isinstance(element, str):
            printer.write(element)
        elif isinstance(element, Group):
            if any(getattr(term, field.name) != getattr(field, "default", REQUIRED) for field in element.fields):
                print_term(term, printer, element.elements)
        elif isinstance(element, Variable) and isinstance(element.field, Property):
            printer.write(spell_value(element.field.kind, getattr(term, element.field.name), printer))


def print_op(writers: list[Writer], op: Operation, printer: MlirPrinter) -> None:
    for writer in writers:
        if isinstance(writer, str):
            printer.parts.append(writer)
        else:
            writer(op, printer)


@cache
def format_writers(definition: Definition) -> list[Writer]:
    return [_writer(definition, element) for element in op_format(definition)]


def _writer(definition: Definition, element: Element) -> Writer:
    match element:
        case str():
            return element
        case Variable(field=Property() as field):
            return partial(_write_property, field)
        case Variable(field=Part(group="regions") as field):
            return partial(_write_regions, field)
        case Variable(field=Part(arity="one") as field):
            return lambda op, printer: printer.parts.append(printer.text(field.get(op)))
        case Variable(field=Part() as field):
            return lambda op, printer: printer.parts.append(printer.join(field.items(op)))
        case TypeOf(field=field):
            return lambda op, printer: printer.parts.append(printer.join([value.type for value in field.items(op)]))
        case AttributeDict(keyword):
            fields = Group(op_format(definition)).fields
            spelled = frozenset(field.key for field in fields if isinstance(field, Property))
            return lambda op, printer: printer.attribute_dict(op, spelled, keyword)
        case Group():
            writers = [_writer(definition, inner) for inner in element.elements]
            return lambda op, printer: _is_present(op, definition, element) and print_op(writers, op, printer)
    assert isinstance(element, Signature)
    return lambda op, printer: printer.parts.append(printer.signature(op))


def can_spell(field: Property[Any], attribute: Attribute) -> bool:
    """A spelling drops what the kind implies, such as an integer's type, so that must be as it implies."""
    return field.kind.spell is None or field.kind.wrap(field.kind.unwrap(attribute)) == attribute


def _write_property(field: Property[Any], op: Operation, printer: MlirPrinter) -> None:
    attribute, kind = op.properties.get(field.key), field.kind
    if attribute is None:
        raise NoCustomForm
    if kind.spell is None or kind.syntax == "TYPE":
        printer.write(attribute)
    elif can_spell(field, attribute):
        printer.write(printer.text(attribute, lambda: spell_value(kind, field.get(op), printer)))
    else:
        raise NoCustomForm


def _write_regions(field: Part[Any], op: Operation, printer: MlirPrinter) -> None:
    for at, region in enumerate(field.items(op)):
        # Empty braces would read back with a block in them.
        if not region.blocks and SingleBlock in op.traits:
            raise NoCustomForm
        printer.write(", " * (at > 0))
        printer.region(region)


def _is_present(op: Operation, definition: Definition, group: Group) -> bool:
    for field in group.fields:
        if _is_set(op, field):
            return True
    return not group.fields and _has_types_to_state(op, definition, group)


def _is_set(op: Operation, field: Field[Any]) -> bool:
    if isinstance(field, Property):
        attribute = op.properties.get(field.key, field.stored)
        return attribute is not field.stored and attribute != field.stored
    assert isinstance(field, Part)
    items = field.items(op)
    return any(region.blocks for region in items) if field.group == "regions" else bool(items)


def _has_types_to_state(op: Operation, definition: Definition, group: Group) -> bool:
    """The types of operands are always stated, and those of results where they are not the inferred ones."""
    typed = [leaf.field for leaf in leaves(group.elements) if isinstance(leaf, TypeOf) and leaf.field.items(op)]
    if not typed or any(field.group == "operands" for field in typed):
        return bool(typed)
    known = {}
    definition.gather_operands({field.name: field.get(op) for field in definition.operands}, {}, known)
    try:
        return tuple(definition.result_types(known, op.operands, op.properties)) != op.result_types
    except ValueError:
        return True
