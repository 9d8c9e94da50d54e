"""What zl writes: outputs replace files whole and spare the inputs, and the cache is private and harmless."""

import os
import shutil
import stat
from pathlib import Path

import pytest
from programs import BUILD, SAXPY, refusal, run, setting, write, zl

pytestmark = pytest.mark.usefixtures("scratch")
RUN = ["run", SAXPY, "-n", "4", "--quiet"]
ARRAYS = ["--", "4", "2", "x=f32:4:iota", "y=f32:1000:1"]
WRITERS = {
    "compile": lambda path: [BUILD / "zl", "compile", SAXPY, "-t", "gfx1100", "--emit", "asm", "-o", path],
    "link": lambda path: [BUILD / "zl", "link", SAXPY, "-o", path],
    "save": lambda path: [BUILD / "zl", *RUN, "--save", f"y={path}", *ARRAYS],
    "ptxas": lambda path: [BUILD / "compat/ptxas", SAXPY, "-o", path],
}
each_writer = pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)


def shell(script, *command, **options):
    return run("sh", "-c", script, "sh", *command, **options)


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@each_writer
@pytest.mark.parametrize("path", ["old", "link"])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(writer, path):
    write("old", "precious")
    os.symlink("old", "link")
    assert "File too large" in shell('ulimit -f 1; exec "$@"', *writer(path), status=1).stderr
    assert Path("old").read_text() == "precious"
    assert sorted(os.listdir()) == ["link", "old"]


@each_writer
def test_a_file_is_replaced_behind_its_links_and_keeps_its_mode(writer):
    os.mkdir("sub")
    os.symlink("../old", "sub/near")
    os.symlink("sub/near", "far")
    run(*writer("far"))
    fresh = Path("old").read_bytes()
    os.chmod(write("old", "before"), 0o660)
    with open("old") as reader:
        run(*writer("far"))
        assert reader.read() == "before"
    assert (Path("old").read_bytes(), mode("old")) == (fresh, 0o660)
    assert os.path.islink("far") and os.path.islink("sub/near")


def test_streams_and_devices_are_written_to():
    text = zl("link", SAXPY).stdout
    assert zl("link", SAXPY, "-o", "/dev/stdout").stdout == text
    shell('{ echo first; "$@"; echo last; } >log', *WRITERS["link"]("/dev/stdout"))
    assert Path("log").read_text() == f"first\n{text}last\n"
    os.mkfifo("pipe")
    assert shell('timeout 60 cat pipe & "$@"; wait', *WRITERS["link"]("pipe")).stdout == text


@pytest.mark.parametrize("spelling", ["k.ptx", "./sub/../k.ptx", "hard", "soft"])
def test_no_output_is_the_kernel(spelling):
    shutil.copy(SAXPY, "k.ptx")
    os.mkdir("sub")
    os.link("k.ptx", "hard")
    os.symlink("k.ptx", "soft")
    assert "is an input" in refusal("run", "k.ptx", "-n", "4", "--save", f"y={spelling}", *ARRAYS, status=2)
    shell('"$@" <k.ptx', BUILD / "zl", "link", "-", "-o", spelling, status=2)
    run(BUILD / "compat/ptxas", "k.ptx", "-o", spelling, status=2)
    assert Path("k.ptx").read_text() == SAXPY.read_text()


@pytest.mark.parametrize("cache", ["off", "cache"])
def test_no_output_is_a_header(cache):
    write("inner.h", "#define V 1\n")
    write("outer.h", '#include "inner.h"\n')
    source = [write("k.cu", '#include "outer.h"\n__global__ void k(int *x) { *x = V; }\n')]
    source += ["--compiler", setting("ZL_CLANG")]
    assert "includes" in refusal("link", *source, "-o", "inner.h", status=2, ZL_CACHE_DIR=cache)
    save = ["-n", "1", "--save", "0=inner.h", "--", "s32:1"]
    assert "includes" in refusal("run", *source, *save, status=2, ZL_CACHE_DIR=cache)
    assert Path("inner.h").read_text() == "#define V 1\n"


def test_an_array_may_go_back_only_to_its_own_file():
    zl(*RUN, "--save", "x=x.npy", "--save", "y=y.npy", *ARRAYS)
    before = Path("x.npy").read_bytes()
    files = ["--", "4", "2", "x=x.npy", "y=y.npy"]
    assert "the file of x" in refusal(*RUN, "--save", "y=./x.npy", *files, status=2)
    assert Path("x.npy").read_bytes() == before
    zl(*RUN, "--save", "y=y.npy", *files)
    assert zl(*RUN, "-p", "y", *files).stdout.split()[3:7] == ["1", "7", "13", "19"]


@pytest.mark.parametrize("other", ["new.npy", "./new.npy", "link"])
def test_two_outputs_are_two_files(other):
    os.symlink("new.npy", "link")
    assert "one file" in refusal(*RUN, "--save", "x=new.npy", "--save", f"y={other}", *ARRAYS, status=2)
    assert os.listdir() == ["link"]


def test_an_output_is_checked_before_the_launch():
    assert "absent/y.npy" in refusal(*RUN, "--save", "x=x.npy", "--save", "y=absent/y.npy", *ARRAYS)
    assert os.listdir() == []


def test_two_programs_for_one_target_are_not_merged():
    zl(
        "compile",
        SAXPY,
        "-t",
        "gfx1100",
        "-t",
        "cpu",
        "-t",
        "cpu:x86-64-v3",
        "-t",
        "cpu:x86-64-v4",
        "-o",
        "a.zlc",
    )
    zl("compile", SAXPY, "-t", "gfx1100", "--unoptimized", "-o", "b.zlc")
    zl("compile", "a.zlc", "a.zlc", "-o", "same.zlc")
    assert Path("same.zlc").read_bytes() == Path("a.zlc").read_bytes()
    assert "different programs" in refusal("compile", "a.zlc", "b.zlc", "-o", "both.zlc")


def entries():
    return sorted(Path("cache").glob("?" * 32 + ".zl-cache"))


def cached_run(**options):
    return zl(*RUN, *ARRAYS, ZL_CACHE_DIR="cache", **options).stderr


@pytest.mark.parametrize("blocks", [0, 1])
def test_a_cache_write_past_the_file_limit_only_costs_time(blocks):
    limited = f'ulimit -f {blocks}; exec "$@"'
    shell(limited, BUILD / "zl", *RUN, *ARRAYS, ZL_CACHE_DIR="cache")
    assert os.listdir("cache") == ["usage.zl-cache"]
    shell(limited, BUILD / "zl", "cache", "fill", SAXPY, ZL_CACHE_DIR="cache", status=1)


def test_the_cache_is_private_under_any_umask():
    shell('umask 0; exec "$@"', BUILD / "zl", *RUN, *ARRAYS, ZL_CACHE_DIR="cache/inner")
    assert {mode(path) for path in [Path("cache"), *Path("cache").rglob("*")]} == {0o700, 0o600}


def give_away(path):
    if os.geteuid():
        pytest.skip("only root can change an owner")
    os.chown(path, 12345, -1)


EXPOSURES = {
    "everyone": lambda path: os.chmod(path, 0o1757),
    "group": lambda path: os.chmod(path, 0o770),
    "owner": give_away,
}


@pytest.mark.parametrize("expose", EXPOSURES.values(), ids=EXPOSURES)
def test_the_cache_trusts_nothing_that_others_can_write(expose):
    assert cached_run() == ""
    expose(*entries())
    said = cached_run(ZL_LOG="info")
    assert "others could have written" in said and "from the cache" not in said
    assert "from the cache" in cached_run(ZL_LOG="info")
    expose("cache")
    assert "from the cache" not in cached_run(ZL_LOG="info")
    os.remove(*entries())
    [line] = cached_run().splitlines()
    assert "is not used" in line and "ZL_CACHE_DIR" in line and entries() == []
    assert "note     cache   the cache in cache is not used" in zl("doctor", ZL_CACHE_DIR="cache").stdout


def test_the_cache_follows_no_link_and_removes_only_its_own():
    cached_run()
    [entry] = entries()
    kept = [write(f"{entry}.bak", "mine"), write("outside", "precious")]
    for link in [entry, "cache/usage.zl-cache"]:
        os.remove(link)
        os.symlink("../outside", link)
        cached_run()
    write(f"{entry}.12-0.part", "")
    zl("cache", "clear", ZL_CACHE_DIR="cache")
    assert [Path(each).read_text() for each in kept] == ["mine", "precious"]
    assert sorted(os.listdir("cache")) == [f"{entry.name}.bak", "usage.zl-cache"]
