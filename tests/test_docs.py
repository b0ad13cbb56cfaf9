"""The examples in the docs run, and the generated pages are current."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from stair.ir.registry import plugins
from stair.parser import parse
from stair.tools.reference import dialect_reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OUR_DIALECTS = sorted(name for name, entry in plugins("stair.dialects").items() if entry.value.startswith("stair."))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(page):
    # In a process of their own, since examples register dialects and passes.
    script = "\n".join(blocks(page, "python"))
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "mlir")], ids=lambda page: page.name)
def test_ir_examples_verify(page):
    for text in blocks(page, "mlir"):
        assert parse(text, filename=page.name, syntax="mlir").name == "builtin.module"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("dialect", OUR_DIALECTS)
def test_reference_is_current(dialect):
    page = ROOT / "docs" / "reference" / f"{dialect}.md"
    assert page.read_text(encoding="utf-8") == dialect_reference(dialect), f"run: stair doc {dialect} -o {page}"
