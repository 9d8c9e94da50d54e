"""Each PTX file here tests one pass. Its RUN line is the command, and FileCheck reads the dump.

The same CHECK lines must fail on the IR from before that pass, so a test cannot pass on another pass's work.
To make a large kernel, a line `// REPEAT N: TEXT` stands for N copies of TEXT, with {i} for the number of
each and {j} for the next.
"""

import itertools
import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from programs import SAXPY, refusal, setting, write, zl

FILES = sorted(Path(__file__).parent.glob("*.ptx"))
FILECHECK = Path(setting("ZL_CLANG")).with_name("FileCheck")
TARGETS = ["cpu", "gfx1100", "sm_80"]


def names(target):
    return [each["name"] for each in json.loads(zl("passes", "--target", target, "--json").stdout)]


def options_of(path):
    line = re.search(r"^// RUN: zl compile %s (.*) 2>&1 \| FileCheck %s$", path.read_text(), re.M)
    words = [*shlex.split(line[1]), "--"]
    pairs = itertools.pairwise(words)
    return {name: "" if value[:2] == "--" else value for name, value in pairs if name[:2] == "--"}


def expanded(path):
    def copies(match):
        return "\n".join(
            match[2].replace("{i}", str(i)).replace("{j}", str(i + 1)) for i in range(int(match[1]))
        )

    return re.sub(r"// REPEAT (\d+): (.*)", copies, path.read_text())


def dumps(*arguments):
    text = zl("compile", *arguments, "--verify-each", "-o", "out.zlc").stderr
    parts = re.split(r"^; IR after ([\w-]+),.*\n", text, flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def file_check(path, ir):
    return subprocess.run([FILECHECK, "--allow-empty", path], input=ir, capture_output=True, text=True)


@pytest.mark.skipif(not FILECHECK.exists(), reason=f"this LLVM has no {FILECHECK}")
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_pass(path, scratch):
    options = options_of(path)
    order, name = names(options["--target"]), options["--dump-after"]
    earlier = order[: order.index(name)][-1:]
    options["--dump-after"] = ",".join([*earlier, name])
    found = dumps(write(path.name, expanded(path)), *filter(None, sum(options.items(), ())))
    checked = file_check(path, found[name])
    assert checked.returncode == 0, checked.stderr
    assert file_check(path, found[earlier[0]] if earlier else "").returncode == 1


@pytest.mark.parametrize("target", TARGETS)
def test_every_pass_has_a_test(target):
    assert set(names(target)) - {options_of(path)["--dump-after"] for path in FILES} == set()


@pytest.mark.parametrize("target", TARGETS)
def test_all_dumps_every_pass_in_order(target, scratch):
    assert list(dumps(SAXPY, "--target", target, "--dump-after", "all")) == names(target)


@pytest.mark.parametrize("isolation", [[], ["--isolated"]])
def test_a_skipped_pass_changes_nothing(isolation, scratch):
    def changes(*options):
        found = dumps(SAXPY, "-t", "gfx1100", "--dump-after", "break-chains,optimize", *isolation, *options)
        return found["break-chains"] != found["optimize"]

    assert changes()
    assert not changes("--skip-pass", "optimize")


@pytest.mark.parametrize(
    ("option", "name", "message"),
    [
        ("--dump-after", "vectorize", 'gfx1100 has no pass "vectorize"'),
        ("--skip-pass", "all", 'gfx1100 has no pass "all"'),
        ("--skip-pass", "optimize,translate", "the pass translate cannot be skipped"),
    ],
)
def test_a_wrong_name_is_refused(option, name, message, scratch):
    assert message in refusal("compile", SAXPY, "--target", "gfx1100", option, name)
