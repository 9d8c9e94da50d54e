"""The command with 1 GiB of address space: it works as usual, and refuses what is too large with the reason.

tests/parser/input.c has the parser's own limits."""

import os
import struct

import pytest
from programs import BUILD, HEADER, SAXPY, device, run, write

pytestmark = pytest.mark.usefixtures("scratch")
GIB = 1 << 30


def capped(*arguments, mebibytes=1024, before="", **options):
    """The limit on processor time is many times what any of these takes."""
    script = f'ulimit -v {mebibytes << 10} && ulimit -t 60 && {before} "$@"'
    return run("sh", "-c", script, "sh", BUILD / "zl", *arguments, **options)


def kernel(body, before=""):
    """The file of a kernel that stores %r, which starts as 5."""
    start = ".reg .b32 %r; .reg .b64 %a; .reg .pred %p; ld.param.u64 %a, [out]; mov.u32 %r, %tid.x;"
    start += "setp.eq.u32 %p, %r, 9; add.u32 %r, %r, 5;"
    return write("k.ptx", f"{HEADER}{before}.entry k(.param .u64 out) {{ {start} {body} st.u32 [%a], %r; }}")


def each(count, pattern, between=""):
    return between.join(pattern.format(i=i, next=i + 1) for i in range(count))


def chain(depth, step, last="mov.u32 r, x;"):
    """A body and the functions that it calls, of which each but the last calls the next in `step`."""
    head = ".func (.reg .b32 r) f{next}(.reg .b32 x) {{"
    functions = f".func (.reg .b32 r) f0(.reg .b32 x) {{ {last} }}" + each(depth - 1, head + step + "}}")
    return f"call (%r), f{depth - 1}, (%r);", functions


ADD_ONE = "call (x), f{i}, (x); add.u32 r, x, 1;"
SERVED = {
    "two billion registers": (
        ".reg .b32 %q<2000000000>; add.u32 %q1999999999, %r, 1; mov.u32 %r, %q1999999999;",
        "",
        6,
    ),
    "a terabyte that is not used": (".local .b8 x[1099511627776];", "", 5),
    "the deepest calls": (*chain(1000, ADD_ONE), 1004),
    "a long cycle of calls": (
        "@%p call f0;",
        each(1001, ".func f{i}();")
        + each(1000, ".func f{i}() {{ call f{next}; }}")
        + ".func f1000() { call f0; }",
        5,
    ),
    "many labels and functions": (each(50000, "L{i}:"), each(50000, ".func f{i}() {{}}"), 5),
    "a long initialiser": ("ld.u32 %r, [x + 2000000];", ".global .u32 x[] = {" + "1," * 500000 + "7};", 7),
}


@pytest.mark.parametrize("on", ["cpu", "gfx1100"])
@pytest.mark.parametrize("name", SERVED)
def test_runs(name, on):
    body, before, result = SERVED[name]
    assert capped("run", kernel(body, before), "-n1", "u32:1", **device(on)).stdout.split()[-1] == str(result)


@pytest.mark.parametrize("target", ["cpu", "gfx1100", "sm_80"])
def test_a_terabyte_array_costs_nothing(target):
    capped("compile", kernel("ld.u32 %r, [x];", ".global .b8 x[1099511627776] = {7};"), "-t", target)
    assert os.path.getsize("k.zlc") < 20000
    assert "1099511627776 bytes" in capped("inspect", "k.zlc").stdout


def test_sixteen_threads():
    """With a heap for each thread, the C library alone could take all of the address space."""
    program = BUILD / "tests/embed/test_embed_endurance"
    run("sh", "-c", f'ulimit -v {GIB >> 10} && "$0" serves_sixteen_threads', program, MALLOC_ARENA_MAX=4)


def test_the_code_is_the_same():
    plain = run(BUILD / "zl", "compile", SAXPY, "-t", "gfx1100", "--emit", "asm").stdout
    assert capped("compile", SAXPY, "-t", "gfx1100", "--emit", "asm").stdout == plain


REFUSED = {
    "calls": (*chain(1001, ADD_ONE), "nest 1001 deep, and the limit is 1000"),
    "calls that double": (*chain(40, ADD_ONE * 2, "bar.sync 0;"), "limit of 4000000 instructions"),
    "a jump table at every label": (
        "T: .branchtargets L<5000>;" + each(5000, "L{i}: @%p brx.idx %r, T;"),
        "",
        "limit of 1000000 instructions",
    ),
    "many calls through pointers to many functions": (
        "P: .callprototype _ ();" + "call %a, P;" * 2000,
        each(2000, ".func f{i}() {{}}") + ".global .u64 table[] = {" + each(2000, "f{i}", ",") + "};",
        "limit of 1000000 instructions",
    ),
    "values that live across many barriers": (
        ".reg .b32 %q<3000>;"
        + each(3000, "ld.u32 %q{i}, [%a]; bar.sync 0;")
        + each(3000, "st.u32 [%a + {i}00], %q{i};"),
        "",
        "more live values than the limit of 2000000",
    ),
    "shared memory": (
        "ld.shared.u32 %r, [x];",
        ".shared .b8 x[4294967312];",
        "4294967312 bytes of shared memory",
    ),
    "local memory": (".local .b8 x[524289]; ld.local.u32 %r, [x];", "", "the limit is 524288"),
    "shared memory past what 64 bits count": (
        each(65536, "mov.u32 %r, s{i};"),
        each(65536, ".shared .b8 s{i}[281474976710656];"),
        "bytes of shared memory",
    ),
    "large arguments": (
        "{ .param .b8 x[524288]; call f, (x); }" * 129,
        ".func f(.param .b8 x[524288]) {}",
        "the limit is 67108864",
    ),
    "an aligned local variable": (
        ".local .align 268435456 .b8 x; ld.local.u8 %r, [x];",
        "",
        "the limit is 67108864",
    ),
    "a recursive frame": (
        "call f;",
        ".func f() { .local .b8 x[524288], y; call f; }",
        "recursive function f takes 524289 bytes",
    ),
    "all variables": ("", ".global .b8 x[70368744177664];", "the limit of 70368744177664 bytes"),
    "memory that the cap denies": (
        "ld.u32 %r, [x];",
        ".global .b8 x[1000000000];",
        "the process's limit on memory",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_is_refused(name):
    body, before, message = REFUSED[name]
    assert message in capped("run", kernel(body, before), "-n1", "u32:1", status=1).stderr


@pytest.mark.parametrize("target", ["gfx1100", "sm_80"])
@pytest.mark.parametrize(
    ("variables", "limit"),
    [
        (".global .b8 x[1073741825];", GIB),
        (".global .b8 x[900000000] = {1};", 64 << 20),
        (".global .align 268435456 .b8 x = 1, y = 1;", 64 << 20),
    ],
)
def test_variables_in_code_that_stands_alone(variables, limit, target):
    done = capped("compile", kernel("", variables), "-t", target, "--emit", "hsaco", status=1)
    assert f"the limit for code that stands alone is {limit}" in done.stderr


@pytest.mark.parametrize("emit", ["code", "asm"])
@pytest.mark.parametrize(("target", "limit"), [("gfx942", 131056), ("gfx1100", 262112), ("gfx1201", 2097144)])
def test_a_frame_that_the_chip_cannot_hold(target, limit, emit):
    ptx = kernel(each(5, ".local .b8 x{i}[500000]; mov.u32 %r, x{i}; st.volatile.u32 [%a], %r;"))
    done = capped("compile", ptx, "-t", target, "--emit", emit, status=1)
    assert f"bytes of local memory, and {target} has {limit}" in done.stderr


def test_an_array_that_the_cap_denies():
    done = capped("run", kernel(""), "-n1", "u32:1000000000", status=1)
    assert "argument 0 (out): there is no memory for the array's 4000000000 bytes" in done.stderr


def test_llvm_runs_out_of_memory_in_a_child():
    ptx = kernel("mad.lo.u32 %r, %r, %r, 1;" * 900000)
    done = capped("compile", ptx, "-t", "gfx1100", mebibytes=700, status=1)
    assert "error: lowering ran out of memory under the process's limit" in done.stderr


@pytest.mark.parametrize(
    ("name", "start", "limit"),
    [
        ("k.ptx", b"", GIB),
        ("k.ll", b"", GIB),
        ("k.cu", b"", GIB // 4),
        ("k.zlc", b"\x89ZLC", 4 * GIB),
        ("k.npy", b"", 64 * GIB),
    ],
)
def test_a_file_past_its_limit_is_not_read(name, start, limit):
    with open(name, "wb") as file:
        file.write(start)
        file.truncate(limit + 1)
    line = ["run", kernel(""), "-n1", name] if name == "k.npy" else ["check", name]
    assert f"{name} is larger than the limit of {limit} bytes" in capped(*line, status=1).stderr


@pytest.mark.parametrize(("path", "before"), [("/dev/zero", ""), ("-", "cat /dev/zero |")])
def test_a_stream_with_no_end(path, before):
    assert f"larger than the limit of {GIB} bytes" in capped("check", path, before=before, status=1).stderr


@pytest.mark.parametrize(("count", "unpacked", "limit"), [(1, 1 << 40, GIB // 2), (100, GIB // 2, 2 * GIB)])
def test_a_fat_binary_that_unpacks_to_too_much(count, unpacked, limit):
    entry = struct.pack("<HHIQIIHHIQQQQ8x", 1, 0, 64, 8, 8, 0, 0, 8, 80, 0, 0x8000, 0, unpacked)
    with open("k.fatbin", "wb") as file:
        file.write((struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry) * count)
    assert f"the limit is {limit}" in capped("check", "k.fatbin", status=1).stderr


def test_a_symbol_whose_cxx_name_has_terabytes():
    symbol = "_Z1f1AIiiE" + "".join(f"S_IS{i}_S{i}_E" for i in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    ptx = write("k.ptx", f"{HEADER}.entry {symbol}() {{}}")
    assert f"ran {symbol} on" in capped("run", ptx, "-n1").stderr
