import os
import shutil

import pytest

from stair.backends.device import cuda, opencl
from stair.ir import DiagnosticError


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def device():
    try:
        return opencl.open_device(None)
    except DiagnosticError as error:
        missing(str(error))


@pytest.fixture(scope="session")
def nvrtc():
    """Compiles CUDA source to machine code."""
    try:
        cuda.compile_to_cubin("", "sm_80")
    except DiagnosticError as error:
        missing(str(error))
    return lambda source: cuda.compile_to_cubin(source, "sm_80")


@pytest.fixture(scope="session")
def oclgrind(device):
    return shutil.which("oclgrind") or missing("needs oclgrind (Debian: oclgrind)")
