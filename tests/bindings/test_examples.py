"""The programs in examples/ check their own results. test_docs.py runs them at full size on the CPU."""

import shutil
import subprocess
import sys

import pytest

SMALL = {
    "count_accesses.py": [],
    "dask_cluster.py": ["--limit", "3000"],
    "graph_replay.py": ["--replays", "5"],
    "image_pipeline.py": ["--width", "64"],
    "mandelbrot.py": ["--width", "128"],
    "matrix_product.py": ["--size", "40"],
    "monte_carlo.py": ["--paths", "200", "--workers", "1"],
    "rewrite_ir.py": [],
}


def test_none_is_left_out(root):
    assert {path.name for path in root.glob("examples/python/*.py")} == set(SMALL)


@pytest.mark.parametrize("name", SMALL)
def test_python(root, tmp_path, name):
    subprocess.run([sys.executable, root / "examples/python" / name, *SMALL[name]], cwd=tmp_path, check=True)


@pytest.mark.skipif(not shutil.which("nim"), reason="nim is not installed")
def test_nim(root, tmp_path):
    options = [
        "--hints:off",
        f"--path:{root}/bindings/nim/src",
        f"--nimcache:{tmp_path}",
        f"--outdir:{tmp_path}",
    ]
    subprocess.run(["nim", "c", *options, root / "examples/nim/modular_product.nim"], check=True)
    for bits in ("256", "384"):
        output = subprocess.check_output([tmp_path / "modular_product", bits], text=True)
        assert f"products of {bits} bits" in output
