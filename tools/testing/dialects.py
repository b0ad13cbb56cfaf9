"""Checks the syntax of a whole dialect at once, where parsing would check each format at its first use."""

from __future__ import annotations

from ...ir import Grammar, did_you_mean
from ...ir.registry import ATTRIBUTES, OPERATIONS, TYPES, dialect_names
from ...parser.formats import term_grammar
from ...parser.operations import custom_syntax
from ...parser.terminals import compiled


def _compile(grammar: Grammar) -> None:
    pending = [grammar]
    while pending:
        if (grammar := pending.pop()).compiled is None:
            compiled(grammar)
            pending += [nested for nested in grammar.bindings.values() if isinstance(nested, Grammar)]


def check_dialect(dialect: str) -> None:
    """Assert that no format or grammar of a dialect is faulty or ambiguous."""
    __tracebackhide__ = True
    terms = [*TYPES.of_dialect(dialect).items(), *ATTRIBUTES.of_dialect(dialect).items()]
    ops = OPERATIONS.of_dialect(dialect)
    if not terms and not ops:
        raise AssertionError(f"there is no dialect '{dialect}'{did_you_mean(dialect, dialect_names())}")
    faults = []
    for name, kind in [*terms, *((name, None) for name, op in ops.items() if op.grammar or op.format is not None)]:
        try:
            _compile(term_grammar(kind) if kind else custom_syntax(name, None).grammar)
        except ValueError as error:
            faults.append(f"{name}: {error}")
    if faults:
        raise AssertionError("\n".join(faults))
