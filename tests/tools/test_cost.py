import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from stair.parser import parse_file
from stair.passes import estimate
from stair.tools.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples" / "dataflow"
BY_HAND = str(EXAMPLES / "by_hand.mlir")


def test_json_from_standard_input_is_the_estimate(stair_cli):
    status, out, err = stair_cli("cost", "--arch", "gemmini", "--json", stdin=(EXAMPLES / "cnn.mlir").read_text())
    assert (status, err) == (0, "")
    assert json.loads(out)["totals"] == estimate(parse_file(EXAMPLES / "cnn.mlir"), "gemmini").to_dict()["totals"]


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ([], "gemm   M=8 K=8 N=8"),
        (["--explain"], "Reads of DRAM: 64 fetched x 4 children with different values = 256"),
        (["--show", "nest,area", "--show", "padding"], "for N_1 in range(4):"),
        (["--layer", "gemm"], "Memory operations"),
        (["--annotate"], "input[K, N]  // gemm: 27.26 nJ (100.0%), 128 cycles"),
        (["--csv"], "product,gemm,by_hand.mlir:8,1,"),
    ],
)
def test_forms_of_output(flags, wanted, capsys):
    assert main(["cost", BY_HAND, *flags]) == 0
    assert wanted in capsys.readouterr().out


def test_the_name_of_the_output_chooses_its_form(tmp_path):
    assert main(["cost", BY_HAND, "-o", str(tmp_path / "cost.html")]) == 0
    assert (tmp_path / "cost.html").read_text().startswith("<!doctype html>")


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--arch", "gemini"], 1, "did you mean 'gemmini'?"),
        (["--layer", "x"], 1, "there is no layer 'x'"),
        (["--show", "tile"], 2, "did you mean 'tiles'?"),
        (["--effort", "nan"], 2, "a number from 0 up"),
        (["--json", "--explain"], 2, "does not go with"),
    ],
)
def test_mistakes(flags, status, message, stair_cli):
    found, out, err = stair_cli("cost", BY_HAND, *flags)
    assert (found, out) == (status, "")
    assert message in err


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar():
    screen, terminal = os.openpty()
    command, environment = [sys.executable, "-m", "stair.tools", "cost", BY_HAND], os.environ | {"TERM": "xterm"}
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, env=environment, timeout=120)
    os.set_blocking(screen, False)
    shown = os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)
    assert b"Mapping" in shown
    assert done.stdout.startswith(b"Cost on tiny")
