import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import zl

DATA = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def compilation():
    return zl.compile_cuda(DATA / "kernels.cu")


@pytest.fixture(scope="session")
def kernel(compilation):
    return zl.jit(compilation).get_function


@pytest.fixture(scope="session")
def ptx_path():
    return DATA / "scale_pairs.ptx"


@pytest.fixture(scope="session")
def ptx(ptx_path):
    return ptx_path.read_text()


@pytest.fixture
def gpu():
    if zl.Device().info.kind == "cpu":
        pytest.skip("needs a GPU or the simulator")
    return zl.Device()


@pytest.fixture
def run_script(compilation, tmp_path):
    """Runs a script in a new interpreter, in which `program` holds the test kernels."""
    (tmp_path / "kernels.ptx").write_text(compilation.ptx)
    start = "import numpy as np, pathlib, zl\nprogram = zl.jit(pathlib.Path('kernels.ptx'))\n"

    def run(script):
        command = [sys.executable, "-X", "dev", "-c", start + textwrap.dedent(script)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120, check=True)

    return run
