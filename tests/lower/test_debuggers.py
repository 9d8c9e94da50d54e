"""gdb and perf name the kernels that run on the CPU, and their lines."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import zl
from kernels import HEADER, WITH_SOURCE_LINES, kernel
from test_parts import FUNCTIONS, MODULE

SOURCE = Path(__file__).parents[2]
LIBRARY = Path(os.environ["ZL_LIBRARY"])


def launch(file, rounds=1, name="stir"):
    return [os.environ["ZL_COMMAND"], "run", file, "-k", name, "-n", "32", "-b", "32", f"u32:32:{rounds}"]


def output(*arguments, **settings):
    done = subprocess.run(arguments, capture_output=True, text=True, env=os.environ | settings, timeout=300)
    return done.stdout + done.stderr


def gdb(commands, program, start=("start",)):
    """It reads no symbols of LLVM's, which would take seconds."""
    if not shutil.which("gdb"):
        pytest.skip("gdb is not installed")
    first = ["set auto-solib-add off", "set breakpoint pending on", *start, "sharedlibrary libzl"]
    shown = output("gdb", "-nx", "-batch", *(f"-ex={each}" for each in first + commands), "--args", *program)
    if "ptrace:" in shown or "Could not trace" in shown:
        pytest.skip("this machine does not let gdb trace a process")
    return shown


@pytest.fixture(params=["mix.ptx", "mix.zlc"])
def file(request, scratch):
    Path("mix.ptx").write_text(WITH_SOURCE_LINES)
    zl.lower(WITH_SOURCE_LINES, "cpu").save("mix.zlc")
    return request.param


def test_gdb_stops_at_a_kernel_and_at_a_line(file):
    shown = gdb(["tbreak stir", "break helper.h:3", "continue", "continue", "backtrace"], launch(file))
    assert re.search(r"breakpoint 2, .*stir.* at /project/mix.cu:1[01]", shown), shown
    frames = (
        r"#0 .*helper.* at /project/helper.h:3\n#1 .*stir.* at /project/mix.cu:12\n#2 .* zli_context_start"
    )
    assert re.search(frames, shown), shown


def test_gdb_names_a_kernel_with_no_lines_where_it_faults(scratch):
    Path("bad.ptx").write_text(HEADER + kernel("mov.u64 %own, 8;", "stray"))
    shown = gdb(["continue", "backtrace"], launch("bad.ptx", name="stray"))
    assert re.search(r"SIGSEGV(?s:.*)#0 .* in stray \(\)\n#1 .* zli_context_start", shown), shown


def test_gdb_walks_through_the_parts_of_a_large_kernel(scratch):
    Path("parts.ptx").write_text(MODULE)
    line = FUNCTIONS[: FUNCTIONS.index(" leaf(")].count("\n") + 3
    program = [*launch("parts.ptx", name="k"), "--lines", "all"]
    shown = gdb([f"break parts.ptx:{line}", "continue", "backtrace"], program)
    assert re.findall(r"(?m)^#\d .*?(\w+) \(\) at parts.ptx", shown) == ["leaf", "middle", "k"], shown


HOST = """#include <stdio.h>
#include <sys/prctl.h>
#include <zl/zl.h>
#ifdef OWN_JIT
struct { unsigned version, action; void *relevant, *first; } __jit_debug_descriptor = {1};
__attribute__((noinline)) void __jit_debug_register_code(void) { __asm__ volatile(""); }
#endif
__attribute__((noinline)) void loaded(void) { __asm__ volatile(""); }
int main(int count, char **words) {
    zl_device *device; zl_code *code; zl_program *program; const zl_kernel *kernel;
    if (zl_device_open("cpu", &device, NULL) || zl_code_open_file("mix.zlc", &code, NULL) ||
        zl_program_load(device, code, &program, NULL) || zl_program_kernel(program, "stir", &kernel, NULL) ||
        zl_kernel_prepare(kernel, NULL, NULL, NULL)) return 1;
    loaded();
    if (count > 1) prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY), puts("ready"), fflush(stdout), getchar();
    zl_program_free(program);
    loaded();
#ifdef OWN_JIT
    printf("the host's list is %s\\n", __jit_debug_descriptor.first ? "changed" : "empty");
#endif
}
"""


def build_host(*flags):
    zl.lower(WITH_SOURCE_LINES, "cpu").save("mix.zlc")
    Path("host.c").write_text(HOST)
    linking = [LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}"]
    subprocess.run(["cc", *flags, f"-I{SOURCE}/include", "host.c", *linking, "-o", "host"], check=True)
    return ["./host"]


def test_a_host_with_its_own_jit_keeps_its_list(scratch):
    asks = ["continue", "info line mix.cu:13"]
    shown = gdb(["break loaded", *asks, *asks, "continue"], build_host("-DOWN_JIT"))
    assert re.search(r'Line 13 of "/project/mix.cu"(?s:.*)No source file named mix.cu', shown), shown
    assert "the host's list is empty" in shown


def test_a_debugger_that_attaches_finds_the_kernels(scratch):
    with subprocess.Popen([*build_host(), "wait"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as host:
        host.stdout.readline()
        shown = gdb(["info line mix.cu:13"], ["./host"], ["set auto-solib-add on", f"attach {host.pid}"])
    assert 'Line 13 of "/project/mix.cu"' in shown and "JIT" not in shown, shown


RECORD = ["perf", "record", "-qBN", "--no-bpf-event", "-k1", "-e", "cpu-clock:u", "-o", "perf.data"]


def record(file, mode):
    """Gives the id of the process."""
    if not shutil.which("perf") or subprocess.run([*RECORD, "true"]).returncode:
        pytest.skip("perf is not installed, or this machine does not let it record")
    shell = ["sh", "-c", 'echo $$ >pid; exec "$@"', "sh"]
    output(*RECORD, *shell, *launch(file, 10**6), ZL_PERF=mode)
    return int(Path("pid").read_text())


def test_perf_names_kernels_by_its_map(file):
    written = Path(f"/tmp/perf-{record(file, 'map')}.map")
    report = output("perf", "report", "-i", "perf.data", "--stdio", "--sort", "symbol")
    assert written.stat().st_mode & 0o777 == 0o600
    written.unlink()
    assert re.search(r"%  \[\.\] stir\b", report), report


def test_perf_names_lines_by_its_dump(scratch):
    zl.lower(WITH_SOURCE_LINES, "cpu").save("mix.zlc")
    process = record("mix.zlc", "jitdump")
    output("perf", "inject", "--jit", "-i", "perf.data", "-o", "lines.data", HOME=str(scratch))
    report = output(
        "perf",
        "report",
        "-i",
        "lines.data",
        "--stdio",
        "--symbols",
        "stir",
        "--dsos",
        f"jitted-{process}-0.so",
        "--sort",
        "dso,symbol,srcline",
    )
    shutil.rmtree(f"/tmp/zl-perf-{process}")
    assert re.search(r"symbol: stir(?s:.*)%  helper.h:3", report), report


def test_perfs_files_are_written_only_on_request_and_never_through_a_link(scratch):
    Path("mix.ptx").write_text(WITH_SOURCE_LINES)
    Path("other").write_text("")
    script = """import os, pathlib, zl
written, ptx = pathlib.Path(f"/tmp/perf-{os.getpid()}.map"), pathlib.Path("mix.ptx")
written.unlink(missing_ok=True)
zl.jit(ptx).get_function("stir").prepare()
assert not written.exists()
os.environ["ZL_PERF"] = "map"
written.symlink_to(os.path.abspath("other"))
zl.jit(ptx).get_function("stir").prepare()
written.unlink()
written.write_text("1000 10 of_another_jit\\n")
zl.jit(ptx).get_function("stir").prepare()
zl.jit(ptx).get_function("stir").prepare()
print(written.read_text())
written.unlink()"""
    shown = output(sys.executable, "-c", script)
    assert "cannot write perf's file" in shown and not Path("other").read_text()
    assert "of_another_jit" in shown and len(set(re.findall(r"(\w+) \w+ stir\n", shown))) == 2, shown
