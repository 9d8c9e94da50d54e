"""Help, and command lines that are wrong."""

import re

import pytest
from programs import BUILD, SAXPY, SOURCE, refusal, run, zl

pytestmark = pytest.mark.usefixtures("scratch")
COMMANDS = re.findall(r"^  (\w+)  +\w", zl("--help").stdout, re.MULTILINE)


def test_every_command_is_listed():
    assert {"check", "compile", "inspect", "run", "doctor", "cache", "link", "targets"} <= set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_agrees_with_the_manual(command):
    text = zl(command, "--help").stdout
    assert text.startswith(f"usage: zl {command} ")
    assert zl("help", command).stdout == text
    manual = (SOURCE / "docs/command.md").read_text()
    assert f"zl {command}" in manual
    assert [
        name for name in re.findall(r"^ +(?:-\w, )?(--[\w-]+)", text, re.MULTILINE) if name not in manual
    ] == []


def test_version():
    assert re.fullmatch(r"zl \d+\.\d+\.\d+ \(LLVM \d+\.[\d.]+\)\n", zl("--version").stdout)


def test_no_command_gives_the_overview():
    assert "usage: zl COMMAND" in zl(status=2).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("complie", 'no command "complie"'),
        ("a.ptx", "zl run a.ptx"),
        ("check", "no file is given"),
        ("compile --target gfx1100", "no file is given"),
        ("compile FILE --targte gfx1100", "has no option --targte"),
        ("compile FILE --tar gfx1100", "has no option --tar"),
        ("compile FILE --tar=gfx1100", "has no option --tar=gfx1100"),
        ("compile FILE -z", "has no option -z"),
        ("compile FILE --target", "--target needs a value"),
        ("inspect FILE --json=yes", "--json takes no value"),
        ("compile FILE --emit elf", "--emit takes code, hsaco"),
        ("compile FILE --block 0", "--block takes one to three sizes"),
        ("compile FILE --block 1,2,3,4", "--block takes one to three sizes"),
        ("compile FILE --block 4294967296", "--block takes one to three sizes"),
        ("compile FILE --wave-size wide", "--wave-size takes a whole number"),
        ("compile FILE -t gfx1100 -t gfx942 --emit asm", "takes one --target"),
        ("run FILE -- 1 2 f32:1 f32:1", "say how many threads"),
        ("run FILE --grid 2 -- 1 2 f32:1 f32:1", "say how many threads"),
        ("run FILE --grid 2 --threads 2 -- 1 2 f32:1 f32:1", "not both"),
        ("run FILE -n 1 --save out.npy -- 1 2 f32:1 f32:1", "--save takes NAME=FILE"),
        ("cache purge", "show, clear or fill"),
        ("doctor now", "takes no operand"),
    ],
)
def test_wrong_line(line, message):
    assert message in refusal(*[SAXPY if word == "FILE" else word for word in line.split()], status=2)


def test_a_full_disk_is_a_failure():
    done = run("sh", "-c", '"$0" targets >/dev/full', BUILD / "zl", status=1)
    assert "No space left" in done.stderr
