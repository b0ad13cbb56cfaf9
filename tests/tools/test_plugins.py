import tomllib
from pathlib import Path

import pytest

PLUGIN = Path(__file__).parent.parent.parent / "examples" / "plugin"
TEXT = """\
func.func @longer(%length: !units.of<"m">) -> f64 {
  %margin = units.constant #units.measure<0.5 "m">
  %sum = units.add %length, %margin
  %amount = units.amount %sum
  return %amount : f64
}
"""


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    """What pip would leave on the path, and plug-ins whose module is gone."""
    lines = []
    for group, entries in tomllib.loads((PLUGIN / "pyproject.toml").read_text())["project"]["entry-points"].items():
        lines += [f"[{group}]", "lost = no_such_module", *(f"{name} = {value}" for name, value in entries.items())]
    (info := tmp_path / "stair_units-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: stair-units\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("\n".join(lines))
    (tmp_path / "stair_units.py").write_bytes((PLUGIN / "stair_units.py").read_bytes())
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))


def test_an_installed_dialect_is_read_verified_and_documented(stair_cli):
    assert stair_cli("opt", "-p", "cse", stdin=TEXT) == (0, TEXT, "")
    status, _, errors = stair_cli("opt", stdin=TEXT.replace('0.5 "m"', '0.5 "s"'))
    assert status == 1
    assert "<stdin>:3:10: error: 'units.add' needs !units.of<\"m\"> for 'rhs'" in errors
    assert "## `units.amount`" in stair_cli("doc", "units")[1]


def test_a_broken_plug_in_is_named(stair_cli):
    status, _, errors = stair_cli("opt", stdin="lost.op")
    assert status == 1
    assert "cannot load the plug-in 'lost' from no_such_module" in errors


def test_an_installed_pass_runs(stair_cli):
    doubled = TEXT.replace("add %length,", "add %margin,")
    status, output, _ = stair_cli("opt", "-p", "units-fold", stdin=doubled)
    assert status == 0
    assert '%sum = units.constant #units.measure<1.0 "m">' in output


def test_a_broken_pass_does_not_hide_the_others(stair_cli):
    status, output, _ = stair_cli("opt", "--list-passes")
    assert status == 0
    assert "cannot load the plug-in 'lost'" in output
    assert "Add up constant quantities." in output
