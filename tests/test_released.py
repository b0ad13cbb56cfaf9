"""Text that users may have stored. These samples are only ever added to."""

from pathlib import Path

import pytest

from stair.ir.registry import plugins
from stair.parser import parse_file
from stair.tools.testing import assert_roundtrip, check_dialect

SAMPLES = sorted(path for path in (Path(__file__).parent / "released").iterdir() if path.suffix in (".mlir", ".pir"))


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_sample_still_reads(path):
    assert len(list(assert_roundtrip(parse_file(path)).walk())) > 1


def test_every_dialect_has_a_sample():
    shown = {op.dialect for path in SAMPLES for op in parse_file(path).walk()}
    assert {name for name, entry in plugins("stair.dialects").items() if entry.value.startswith("stair.")} <= shown


@pytest.mark.parametrize("dialect", sorted(plugins("stair.dialects")))
def test_no_syntax_is_ambiguous(dialect):
    check_dialect(dialect)
