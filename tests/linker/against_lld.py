#!/usr/bin/env python3
"""Holds zl's linker against ld.lld. With every section at the same address, the bytes must be the same."""

from __future__ import annotations

import argparse
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

HERE = Path(__file__).parent
CHIPS = ["gfx803", "gfx902", "gfx906", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1151", "gfx1201"]
FIGURES = ["group_segment_fixed_size", "private_segment_fixed_size", "vgpr_count", "sgpr_count"]
ALLOC, NOBITS, PT_LOAD, PT_NOTE = 2, 8, 1, 4


@dataclass
class Section:
    flags: int
    address: int
    size: int
    content: bytes


class Elf:
    def __init__(self, path: Path) -> None:
        self.data = data = path.read_bytes()
        self.identity = (data[:20], data[48:52])  # OS ABI, ABI version, type and machine; then the flags.
        segments_at, sections_at = struct.unpack_from("<QQ", data, 32)
        segment_count, _, section_count, names = struct.unpack_from("<4H", data, 56)
        self.segments = [
            struct.unpack_from("<II6Q", data, segments_at + 56 * i) for i in range(segment_count)
        ]
        headers = [struct.unpack_from("<II4Q", data, sections_at + 64 * i) for i in range(section_count)]
        self.sections = {}
        for name, kind, flags, address, offset, size in headers:
            content = b"" if kind == NOBITS else data[offset : offset + size]
            self.sections[self.text(data, headers[names][4] + name)] = Section(
                flags & 7, address, size, content
            )

    @staticmethod
    def text(table: bytes, offset: int) -> str:
        return table[offset : table.index(0, offset)].decode()

    def table(self, name: str, entry: str) -> list[tuple[int, ...]]:
        return list(struct.iter_unpack(entry, self.sections[name].content)) if name in self.sections else []

    def symbols(self, table: str, strings: str) -> set[tuple[str, int, int, int, int]]:
        """Those that a loader can see: neither local nor hidden."""
        return {
            (self.text(self.sections[strings].content, name), info, other, address, size)
            for name, info, other, _, address, size in self.table(table, "<IBBHQQ")
            if info >> 4 and other != 2
        }

    def loaded(self, section: Section) -> tuple[int, bytes]:
        """The permissions and the bytes that the segments give a section."""
        for kind, flags, offset, address, _, file_size, memory_size, _ in self.segments:
            if kind == PT_LOAD and address <= section.address <= address + memory_size - section.size:
                image = self.data[offset : offset + file_size].ljust(memory_size, b"\0")
                return flags, image[section.address - address :][: section.size]
        raise AssertionError("a section is in no segment")

    def notes(self) -> list[bytes]:
        return [self.data[each[2] : each[2] + each[5]] for each in self.segments if each[0] == PT_NOTE]


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{Path(command[0]).name}: {done.stderr.strip()}"
    return done.stdout


def compare(ours: Elf, theirs: Elf, names: list[str]) -> None:
    assert ours.identity == theirs.identity, "the ELF headers differ"
    for name in names:
        section = ours.sections[name]
        assert section == theirs.sections[name], f"{name} differs"
        permissions, content = ours.loaded(section)
        assert content == section.content.ljust(section.size, b"\0"), f"{name} is loaded wrongly"
        assert permissions == 4 | (section.flags & 1) << 1 | section.flags >> 2, (
            f"{name} has wrong permissions"
        )
    for table, strings in ((".symtab", ".strtab"), (".dynsym", ".dynstr")):
        assert ours.symbols(table, strings) == theirs.symbols(table, strings), f"{table} differs"
    assert sorted(ours.table(".rela.dyn", "<QQq")) == sorted(theirs.table(".rela.dyn", "<QQq")), (
        "relocations differ"
    )
    assert ours.notes() == theirs.notes() != [], "the notes differ"
    starts = [each[3] for each in ours.segments if each[0] == PT_LOAD]
    assert starts == sorted(starts) and starts[0] == 0, "AMD's loader wants segments that rise from 0"


def check_object(tools: argparse.Namespace, folder: Path) -> None:
    source, linked, reference = folder / "in.o", folder / "zl.so", folder / "lld.so"
    metadata = run(tools.llvm / "llvm-readelf", "--notes", source)
    kernels = re.findall(r"\.symbol: +(\S+)\.kd", metadata)
    columns = [re.findall(rf"\.{key}: +(\d+)", metadata) for key in FIGURES]
    columns.append(
        [str(int(each == "true")) for each in re.findall(r"\.uses_dynamic_stack: (\w+)", metadata)]
    )
    figures = run(tools.link_tool, source, linked, *kernels).splitlines()
    assert figures == [" ".join(row) for row in zip(*columns, strict=True)] != [], "the figures differ"

    ours = Elf(linked)
    wanted = {name for name, each in Elf(source).sections.items() if each.flags & ALLOC and each.size} | {
        ".got"
    }
    names = [name for name in ours.sections if name in wanted]
    script = "".join(f"{name} {ours.sections[name].address} : {{ *({name}) }}\n" for name in names)
    made = "".join(
        f"{name} : {{ *({name}) }}\n" for name in (".dynsym", ".hash", ".dynstr", ".rela.dyn", ".dynamic")
    )
    (folder / "script").write_text(f"SECTIONS {{\n{script}. = 0x10000000;\n{made}}}\n")
    options = ["-shared", "-Bsymbolic", "-O0", "-znorelro", "--hash-style=sysv", "-T", str(folder / "script")]
    run(tools.llvm / "ld.lld", *options, source, "-o", reference)
    compare(ours, Elf(reference), names)


def check_ir(text: str, chip: str, tools: argparse.Namespace, folder: Path) -> None:
    (folder / "in.ll").write_text(text)
    run(tools.llvm / "llc", f"-mcpu={chip}", "-filetype=obj", folder / "in.ll", "-o", folder / "in.o")
    check_object(tools, folder)


def check_ptx(module: Path, chip: str, tools: argparse.Namespace, folder: Path) -> None:
    run(tools.zl, "compile", module, "--target", chip, "--emit", "llvm", "-o", folder / "zl.ll")
    check_ir((folder / "zl.ll").read_text(), chip, tools, folder)


def check_refusals(text: str, tools: argparse.Namespace, folder: Path) -> None:
    (folder / "in.ll").write_text(
        text.replace("@open = addrspace(1) global i32 8", "@open = external addrspace(1) global i32")
    )
    run(tools.llvm / "llc", "-mcpu=gfx1100", "-filetype=obj", folder / "in.ll", "-o", folder / "in.o")
    whole = (folder / "in.o").read_bytes()
    for content, message in (
        (whole, "open is used but not defined"),
        (whole[:-70], "not a relocatable AMDGPU file"),
    ):
        (folder / "in.o").write_bytes(content)
        command = [tools.link_tool, folder / "in.o", folder / "zl.so"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 1 and message in done.stderr, f"no refusal with {message!r}"


def checks(everywhere: bool) -> Iterator[tuple[str, Callable[[argparse.Namespace, Path], None]]]:
    text = (HERE / "everything.ll").read_text()
    yield "refusals", partial(check_refusals, text)
    for chip in CHIPS:
        yield f"everything.ll on {chip}", partial(check_ir, text, chip)
    for i, module in enumerate(sorted(HERE.parent.glob("conformance/suites/ptx/basic/*.ptx"))):
        for chip in CHIPS if everywhere else [CHIPS[i % len(CHIPS)]]:
            yield f"{module.name} on {chip}", partial(check_ptx, module, chip)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("zl", "link_tool", "llvm"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--all", action="store_true", help="link each module for every chip, not for one")
    tools = parser.parse_args()
    outcomes = []
    for name, check in checks(tools.all):
        try:
            with tempfile.TemporaryDirectory() as folder:
                check(tools, Path(folder))
            outcomes.append(True)
        except AssertionError as error:
            print(f"FAIL {name}: {error}", flush=True)
            outcomes.append(False)
    print(f"{sum(outcomes)} of {len(outcomes)} passed")
    return not all(outcomes)


if __name__ == "__main__":
    sys.exit(main())
