"""Runs the code examples in README.md, CONTRIBUTING.md and docs/*.md.

Each page gets an empty folder, with links to the repository's build/, examples/, bindings/, bench/, include/
and tests/, and with zl on the PATH. The words after a block's opening fence say what becomes of it:

    python, nim         A page's blocks are joined into one program, which is run.
    c                   Compiled, linked with zl and run. Without a main it is only compiled, after zl/zl.h.
    sh, bash, console   Run in order with `bash -e`. In a console block, only the lines after "$ " are.
    ANY file=NAME       Saved under that name for the other blocks, and not run by itself.
    ANY skip: REASON    Not run, and reported as skipped.

Other languages, such as text, ptx or json, are only shown.
"""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^( *)```(\S*) *(.*)\n((?:.*\n)*?) *```$", re.MULTILINE)
LANGUAGES = {"python": "python", "py": "python", "nim": "nim", "c": "c"}
LANGUAGES |= dict.fromkeys(["sh", "bash", "shell", "console"], "sh")
ADVICE = "Open a block that cannot run with ```LANGUAGE skip: REASON (see tests/bindings/test_docs.py)."


@dataclass
class Block:
    language: str
    words: str
    line: int
    text: str


def blocks_of(markdown):
    blocks = []
    for match in FENCE.finditer(markdown):
        text = re.sub(f"^{match[1]}", "", match[4], flags=re.MULTILINE)
        if match[2] == "console":
            text = "".join(re.findall(r"^\$ ((?:.*\\\n)*.*\n)", text, re.MULTILINE))
        blocks.append(
            Block(LANGUAGES.get(match[2], ""), match[3], markdown.count("\n", 0, match.start(4)), text)
        )
    return blocks


def joined(blocks):
    """Keeps each line's number, so that an error points into the page."""
    text = ""
    for block in blocks:
        text += "\n" * (block.line - text.count("\n")) + block.text
    return text


def cases():
    for page in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]:
        blocks, name = blocks_of(page.read_text()), page.relative_to(ROOT)
        files = {
            block.words.removeprefix("file="): block.text
            for block in blocks
            if block.words.startswith("file=")
        }
        for block in blocks:
            if block.words.startswith("skip:"):
                mark = pytest.mark.skip(reason=f"{name}:{block.line}:{block.words.removeprefix('skip:')}")
                yield pytest.param("", "", {}, id=f"{name}:{block.line}", marks=mark)
        runnable = [block for block in blocks if not block.words.startswith(("file=", "skip:"))]
        for language in ("sh", "python", "nim"):
            if text := joined(block for block in runnable if block.language == language):
                yield pytest.param(language, text, files, id=f"{name}:{language}")
        for block in runnable:
            if block.language == "c":
                yield pytest.param("c", joined([block]), files, id=f"{name}:{block.line}:c")


def command_for(language, text):
    if language == "c" and not re.search(r"\bmain\(", text):
        headers = "-include zl/zl.h -include stdio.h -include string.h"
        return f"cc -Wall -Werror -c page.c {headers} $(pkg-config --cflags zl)"
    return {
        "c": "cc page.c -o page $(pkg-config --cflags --libs zl) -lm && ./page",
        "nim": "nim r --hints:off --path:bindings/nim/src page.nim",
        "python": "python page.python",
        "sh": "bash -e -o pipefail page.sh",
    }[language]


def run_example(language, text, files, folder, build):
    (folder / "build").symlink_to(build)
    for name in ("examples", "bindings", "bench", "include", "tests"):
        (folder / name).symlink_to(ROOT / name)
    for name, content in {**files, f"page.{language}": text}.items():
        (folder / name).write_text(content)
    path = os.pathsep.join([str(build), str(Path(sys.executable).parent), os.environ["PATH"]])
    caches = {"XDG_CACHE_HOME": str(folder / ".cache"), "ZL_CACHE_DIR": str(folder / ".cache/zl")}
    return subprocess.run(
        command_for(language, text).replace("python ", f"'{sys.executable}' ", 1),
        shell=True,
        cwd=folder,
        env={**os.environ, **caches, "PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
    )


@pytest.mark.parametrize(("language", "text", "files"), list(cases()))
def test_example(language, text, files, tmp_path, build):
    if re.search(r"^nim ", command_for(language, text) + "\n" + text, re.MULTILINE) and not shutil.which(
        "nim"
    ):
        pytest.skip("nim is not installed")
    result = run_example(language, text, files, tmp_path, build)
    if result.returncode:
        pytest.fail(f"{result.stdout[-2000:]}{result.stderr[-4000:]}\n{ADVICE}", pytrace=False)


@pytest.mark.parametrize(
    ("language", "text"),
    [("sh", "false\ntrue"), ("python", "assert False"), ("c", "int main(void) { return 1; }")],
    ids=["sh", "python", "c"],
)
def test_a_failing_example_is_noticed(language, text, tmp_path, build):
    blocks = blocks_of(f"Text\n```{language}\n{text}\n```\n")
    assert run_example(blocks[0].language, joined(blocks), {}, tmp_path, build).returncode == 1
