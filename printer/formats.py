"""Prints an op, a type or an attribute by its format string."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any

from ..ir import Attribute, NoCustomForm, Operation, Property, SingleBlock
from ..ir.definition import Definition
from ..ir.fields import REQUIRED, Part
from ..ir.formats import AttributeDict, Element, Group, TypeOf, Variable, leaves, op_format, term_format
from ..ir.kinds import spell_value
from ..ir.terms import Term

if TYPE_CHECKING:
    from .mlir import MlirPrinter


def print_term(term: Term, printer: MlirPrinter, elements: list[Element] | None = None) -> None:
    for element in term_format(type(term)) if elements is None else elements:
        if isinstance(element, str):
            printer.write(element)
        elif isinstance(element, Group):
            if any(getattr(term, field.name) != getattr(field, "default", REQUIRED) for field in element.fields):
                print_term(term, printer, element.elements)
        elif isinstance(element, Variable) and isinstance(element.field, Property):
            printer.write(spell_value(element.field.kind, getattr(term, element.field.name), printer))


@cache
def _spelled_keys(definition: Definition) -> frozenset[str]:
    fields = (leaf.field for leaf in leaves(op_format(definition)) if isinstance(leaf, Variable))
    return frozenset(field.key for field in fields if isinstance(field, Property))


def print_op(
    op: Operation, definition: Definition, printer: MlirPrinter, elements: list[Element] | None = None
) -> None:
    for element in op_format(definition) if elements is None else elements:
        if isinstance(element, str):
            printer.parts.append(element)
        elif isinstance(element, Variable):
            _print_field(op, element, printer)
        elif isinstance(element, TypeOf):
            printer.parts.append(printer.join([value.type for value in element.field.items(op)]))
        elif isinstance(element, AttributeDict):
            printer.attribute_dict(op, _spelled_keys(definition), element.keyword)
        elif isinstance(element, Group):
            if _is_present(op, definition, element):
                print_op(op, definition, printer, element.elements)
        else:
            printer.parts.append(printer.signature(op))


def can_spell(field: Property[Any], attribute: Attribute) -> bool:
    """A spelling drops what the kind implies, such as an integer's type, so that must be as it implies."""
    return field.kind.spell is None or field.kind.wrap(field.kind.unwrap(attribute)) == attribute


def _print_field(op: Operation, variable: Variable, printer: MlirPrinter) -> None:
    field = variable.field
    if isinstance(field, Property):
        attribute, kind = op.properties.get(field.key), field.kind
        if attribute is None:
            raise NoCustomForm
        if kind.spell is None or kind.syntax == "TYPE":
            return printer.write(attribute)
        if not can_spell(field, attribute):
            raise NoCustomForm
        printer.write(printer.text(attribute, lambda: spell_value(kind, field.get(op), printer)))
    elif isinstance(field, Part) and field.group == "regions":
        for at, region in enumerate(field.items(op)):
            # Empty braces would read back with a block in them.
            if not region.blocks and SingleBlock in op.traits:
                raise NoCustomForm
            printer.write(", " * (at > 0))
            printer.region(region)
    elif isinstance(field, Part):
        printer.parts.append(printer.join(field.items(op)))
    return None


def _is_present(op: Operation, definition: Definition, group: Group) -> bool:
    if group.fields:
        return any(_is_set(op, field) for field in group.fields)
    typed = [leaf.field for leaf in leaves(group.elements) if isinstance(leaf, TypeOf) and leaf.field.items(op)]
    if not typed or any(field.group == "operands" for field in typed):
        return bool(typed)
    known = {}
    definition.gather_operands({field.name: field.get(op) for field in definition.operands}, {}, known)
    try:
        return tuple(definition.result_types(known, op.operands, op.properties)) != op.result_types
    except ValueError:
        return True


def _is_set(op: Operation, field: object) -> bool:
    if isinstance(field, Property):
        attribute = op.properties.get(field.key, field.stored)
        return attribute is not field.stored and attribute != field.stored
    assert isinstance(field, Part)
    items = field.items(op)
    return any(region.blocks for region in items) if field.group == "regions" else bool(items)
