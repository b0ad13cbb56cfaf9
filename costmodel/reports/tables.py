"""Tables, and the way that figures are written in them."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from html import escape

import attrs

_ENERGY_UNITS = ("pJ", "nJ", "uJ", "mJ", "J")


def number(value: float | None, missing: str = "") -> str:
    """A whole number in full, and any other to about four digits."""
    if value is None:
        return missing
    return f"{round(value):,}" if value == round(value) or abs(value) >= 1000 else f"{value:.4g}"


def energy(pj: float) -> str:
    scale = 0
    while pj >= 999.95 * 1000**scale and scale < len(_ENERGY_UNITS) - 1:
        scale += 1
    digits = f"{pj / 1000**scale:#.4g}".removesuffix(".")
    return f"{digits} {_ENERGY_UNITS[scale]}" if pj else "0"


def percent(part: float, whole: float = 1) -> str:
    return f"{part / whole:.1%}" if whole else ""


def assignments(pairs: Iterable[tuple[str, object]]) -> str:
    return " ".join(f"{name}={value}" for name, value in pairs)


def printable(text: str) -> str:
    """Names come from files, and must not move a terminal's cursor."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


@attrs.frozen
class Table:
    """A heading that starts with ">" aligns its column to the right. `footer` rows stand below a rule."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    footer: Sequence[Sequence[str]] = ()

    def __str__(self) -> str:
        headings = [heading.removeprefix(">") for heading in self.headings]
        rows = [list(map(printable, row)) for row in (headings, *self.rows, *self.footer)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        aligners = [str.rjust if heading.startswith(">") else str.ljust for heading in self.headings]
        lines = [
            "  ".join(align(cell, width) for align, cell, width in zip(aligners, row, widths, strict=True)).rstrip()
            for row in rows
        ]
        rule, split = "  ".join("-" * width for width in widths), 1 + len(self.rows)
        footer = [rule, *lines[split:]] if self.footer and self.rows else lines[split:]
        title = [printable(self.title)] if self.title else []
        return "\n".join([*title, lines[0], rule, *lines[1:split], *footer])

    def to_html(self) -> str:
        classes = [' class="figure"' if heading.startswith(">") else "" for heading in self.headings]

        def section(tag: str, cell: str, rows: Iterable[Sequence[str]]) -> str:
            lines = (
                "".join(f"<{cell}{style}>{markup(text)}</{cell}>" for style, text in zip(classes, row, strict=True))
                for row in rows
            )
            return f"<{tag}>{''.join(f'<tr>{line}</tr>' for line in lines)}</{tag}>"

        caption = f"<caption>{markup(self.title)}</caption>" if self.title else ""
        head = section("thead", "th", [[heading.removeprefix(">") for heading in self.headings]])
        body = section("tbody", "td", self.rows) + section("tfoot", "td", self.footer)
        return f'<div class="scroll"><table>{caption}{head}{body}</table></div>'


def markup(text: str) -> str:
    return escape(printable(text))


def to_csv(rows: Sequence[Mapping[str, object]], columns: Sequence[str]) -> str:
    """Text that a spreadsheet would take for a formula gets an apostrophe."""

    def as_text(cell: object) -> object:
        if not isinstance(cell, str):
            return cell
        return "'" * cell.lstrip().startswith(("=", "+", "-", "@")) + printable(cell)

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(as_text, columns))
    writer.writerows([as_text(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()
