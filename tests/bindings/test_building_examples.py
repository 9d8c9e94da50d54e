"""The examples that use the builder: the Nim macro, and the tool that counts memory accesses."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import zl

needs_nim = pytest.mark.skipif(not shutil.which("nim"), reason="nim is not installed")


def nim(root, folder, *words):
    paths = [f"--path:{root}/bindings/nim/src", f"--path:{root}/examples/nim"]
    command = [
        "nim",
        words[0],
        "--hints:off",
        *paths,
        f"--nimcache:{folder}",
        f"--outdir:{folder}",
        *words[1:],
    ]
    return subprocess.run(command, capture_output=True, text=True)


@needs_nim
def test_procs_run_as_kernels(root, tmp_path):
    built = nim(root, tmp_path, "c", root / "examples/nim/procs_as_kernels.nim")
    assert built.returncode == 0, built.stderr
    for device in ("cpu", "hip"):
        output = subprocess.check_output(
            tmp_path / "procs_as_kernels", env={**os.environ, "ZL_DEVICE": device}
        )
        assert re.match(rb"3 procs give on .*" + device.encode(), output)


REFUSED = {
    "echo n": "a call of `echo`",
    'let text = "a"': "a value of type string",
    "outside = n": "`outside`, which is not one of its parameters or variables",
    "discard factorial(n)": "a recursive call",
    "raise nil": "`raise nil`",
    "for x in [1, 2]: discard": "a loop over anything but",
}


@needs_nim
def test_the_macro_says_what_it_cannot_take(root, tmp_path):
    lines = ["import kernel_macro", "var outside = 0", "proc factorial(n: int): int = n * factorial(n - 1)"]
    for index, statement in enumerate(REFUSED):
        lines += [f"proc k{index}(n: int) =", f"  {statement}", f"discard toModule(k{index})"]
    (tmp_path / "wrong.nim").write_text("\n".join(lines))
    errors = nim(root, tmp_path, "check", tmp_path / "wrong.nim").stderr
    for index, message in enumerate(REFUSED.values()):
        line = 3 if "recursive" in message else 5 + 3 * index
        assert re.search(
            rf"wrong.nim\({line}, \d+\) Error: a kernel cannot have {re.escape(message)}", errors
        ), errors


def test_instrumented_kernels_keep_their_results(root, build, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(root / "examples/python")
    from count_accesses import instrument

    suites = [
        root / f"tests/conformance/suites/{name}.jsonl.gz" for name in ("isa-memory", "textures", "bulk")
    ]
    check = [sys.executable, root / "tests/conformance/check.py", "--every", "200", *suites]
    subprocess.run([*check, "--dump", tmp_path], check=True)
    for path in tmp_path.glob("*.ptx"):
        path.write_text(str(instrument(zl.parse(path))))
        assert "red.global.add.u64 [access_counts" in path.read_text()
    driver = ["--driver", build / "compat/libcuda.so.1", "--modules", tmp_path]
    subprocess.run([*check, *driver], env={**os.environ, "ZL_DEVICE": "cpu"}, check=True)
