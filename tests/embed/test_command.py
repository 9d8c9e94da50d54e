"""The command's options for lowering in a worker process."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from programs import BUILD, HEADER, SAXPY, refusal, run, write, zl

pytestmark = pytest.mark.usefixtures("scratch")

# Many seconds of work, in much memory.
LONG = (
    HEADER + ".entry k() { .reg .b64 %a; mov.u64 %a, %clock64;" + "ld.volatile.u64 %a, [%a];" * 100000 + "}"
)


def test_the_code_is_the_same():
    zl("compile", SAXPY, "-t", "gfx1100", "-o", "plain.zlc")
    zl("compile", SAXPY, "-t", "gfx1100", "-o", "isolated.zlc", "--isolated")
    assert Path("plain.zlc").read_bytes() == Path("isolated.zlc").read_bytes()


def test_a_dump_comes_from_the_worker_too():
    line = "compile", SAXPY, "-t", "gfx1100", "--dump-after", "all", "--skip-pass", "break-chains"
    dump = zl(*line).stderr
    assert "define " in dump and zl(*line, "--isolated").stderr == dump


@pytest.mark.parametrize("command", [("compile", "-t", "cpu"), ("run", "--threads", "1")])
def test_the_time_limit(command):
    assert "time limit of 5 ms" in refusal(*command, write("long.ptx", LONG), "--time-limit", "5")


def test_the_memory_limit():
    message = refusal("compile", write("long.ptx", LONG), "-t", "gfx1100", "--memory-limit", "1")
    assert "memory limit of 1048576 bytes" in message


def test_llvm_ir_that_is_fatal():
    ir = zl("compile", SAXPY, "-t", "gfx1100", "--emit", "llvm").stdout
    foreign = ir.replace("llvm.amdgcn.workitem.id.x", "llvm.nvvm.read.ptx.sreg.tid.x")
    assert "the lowering process died" in refusal("compile", write("k.ll", foreign), "--isolated")


def test_the_worker_dies_with_its_host():
    def workers():
        return run("sh", "-c", f"grep -l ') . {host.pid} ' /proc/[0-9]*/stat; true").stdout.split()

    line = [BUILD / "zl", "compile", write("long.ptx", LONG), "-t", "gfx1100", "--isolated"]
    with subprocess.Popen(line) as host:
        while not (found := workers()) and host.poll() is None:
            time.sleep(0.05)
        time.sleep(1)
        host.kill()
    run("timeout", "5", "sh", "-c", f"while grep -qs ') [^Z]' {found[0]}; do sleep 0.05; done")


def test_a_library_with_no_worker_names_the_cure(scratch):
    shutil.copy(BUILD / "libzl.so.0", "libzl.so.0")
    line = BUILD / "zl", "compile", SAXPY, "-t", "cpu", "--isolated"
    message = run(*line, LD_LIBRARY_PATH=scratch, status=1).stderr
    assert "zl-worker was not found" in message and "hint: put zl-worker and libzl.so.0" in message
    shutil.copy(BUILD / "zl-worker", "zl-worker")
    run(*line, LD_LIBRARY_PATH=scratch)
    os.remove("libzl.so.0")


def test_a_worker_serves_only_its_own_build():
    assert "another build" in run(BUILD / "zl-worker", BUILD / "libzl.so.0", "0123", status=2).stderr
