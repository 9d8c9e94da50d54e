#!/usr/bin/env python3
"""Writes the raw layers of the Python and Nim bindings from the headers in include/zl.

Run it after every change to a public header, and commit what it writes. clang reads the headers.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
NOTICE = "Written by bindings/generate.py from the headers in include/zl, which document it. Do not edit."
WIDTH = 110
OPS_PREFIXES = ("zl_ops_", "zl_number_", "zl_view_")  # Those of libzl-ops.

SCALARS = {  # C: Python, Nim
    "bool": ("c_bool", "bool"),
    "_Bool": ("c_bool", "bool"),
    "char": ("c_char", "char"),
    "double": ("c_double", "float64"),
    "float": ("c_float", "float32"),
    "int": ("c_int", "cint"),
    "size_t": ("c_size_t", "csize_t"),
    **{
        f"{sign}int{bits}_t": (f"c_{sign}int{bits}", f"{sign}int{bits}")
        for sign in ("", "u")
        for bits in (8, 16, 32, 64)
    },
}
NIM_KEYWORDS = {"addr", "block", "end", "from", "func", "in", "is", "method", "object", "of", "out", "type"}


@dataclass(frozen=True)
class Type:
    base: str
    pointers: int = 0
    length: int | None = None

    @staticmethod
    def parse(spelling: str) -> Type:
        match = re.fullmatch(r"(\w+)(\**)(?:\[(\d+)\])?", re.sub(r"\b(const|struct|enum)\b| ", "", spelling))
        if not match:
            sys.exit(f"generate.py does not know how to bind the type '{spelling}'")
        return Type(match[1], len(match[2]), int(match[3]) if match[3] else None)


@dataclass(frozen=True)
class Signature:
    result: Type
    parameters: dict[str, Type]


@dataclass
class Api:
    handles: list[str] = field(default_factory=list)
    enums: dict[str, dict[str, int]] = field(default_factory=dict)
    callbacks: dict[str, Signature] = field(default_factory=dict)
    structs: dict[str, dict[str, Type]] = field(default_factory=dict)
    functions: dict[str, Signature] = field(default_factory=dict)


def children(node: Any, kind: str) -> list[Any]:
    return [child for child in node.get("inner", ()) if child.get("kind") == kind]


def members(node: Any, kind: str) -> dict[str, Type]:
    return {child["name"]: Type.parse(child["type"]["qualType"]) for child in children(node, kind)}


def enumerators(node: Any) -> dict[str, int]:
    values: dict[str, int] = {}
    value = -1
    for constant in children(node, "EnumConstantDecl"):
        given = children(constant, "ConstantExpr")
        value = values[constant["name"]] = int(given[0]["value"]) if given else value + 1
    return values


def read_api(clang: str) -> Api:
    includes = "".join(f'#include "zl/{path.name}"\n' for path in sorted(ROOT.glob("include/zl/*.h")))
    command = [clang, "-xc", "-fsyntax-only", "-Xclang", "-ast-dump=json", f"-I{ROOT / 'include'}", "-"]
    tree = subprocess.run(command, input=includes, stdout=subprocess.PIPE, text=True, check=True).stdout
    api = Api()
    for node in json.loads(tree)["inner"]:
        name, kind = node.get("name", ""), node["kind"]
        if not name.startswith("zl_"):
            continue
        result, _, rest = node.get("type", {}).get("qualType", "").partition("(")
        if kind == "EnumDecl":
            api.enums[name] = enumerators(node)
        elif kind == "RecordDecl" and node.get("completeDefinition"):
            api.structs[name] = members(node, "FieldDecl")
        elif kind == "RecordDecl" and name not in api.handles:
            api.handles.append(name)
        elif kind == "FunctionDecl":
            api.functions[name] = Signature(Type.parse(result), members(node, "ParmVarDecl"))
        elif kind == "TypedefDecl" and rest.startswith("*)("):
            parameters = {f"a{i}": Type.parse(text) for i, text in enumerate(rest[3:-1].split(","))}
            api.callbacks[name] = Signature(Type.parse(result), parameters)
    return api


def wrap(start: str, items: list[str], end: str) -> str:
    lines = [start]
    for index, item in enumerate(items):
        piece = item + (end if index == len(items) - 1 else ",")
        gap = " " if index else ""
        if len(lines[-1] + gap + piece) > WIDTH:
            lines.append("    " + piece)
        else:
            lines[-1] += gap + piece
    return "\n".join(lines) if items else start + end


def python_type(api: Api, of: Type) -> str:
    if of.length is not None:
        return f"{python_type(api, Type(of.base, of.pointers))} * {of.length}"
    if of.pointers == 1 and of.base == "char":
        return "c.c_char_p"
    if of.pointers == 1 and (of.base == "void" or of.base in api.handles):
        return "c.c_void_p"
    if of.pointers:
        return f"c.POINTER({python_type(api, Type(of.base, of.pointers - 1))})"
    if of.base in SCALARS:
        return f"c.{SCALARS[of.base][0]}"
    return "None" if of.base == "void" else of.base


def python_signature(api: Api, name: str, signature: Signature) -> list[str]:
    types = [signature.result, *signature.parameters.values()]
    # ctypes ends a c_char_p that comes from C at its first NUL, so text with a size comes as an address.
    if name == "zl_bytes_data":
        types[0] = Type("void", 1)
    elif name == "zl_print_function":
        types[2] = Type("void", 1)
    return [python_type(api, each) for each in types]


def python_layer(api: Api) -> str:
    lines = [f'"""The whole C API, through ctypes.\n\n{NOTICE}\n"""\n', "import ctypes as c\n"]
    lines += ["from ._library import bind, bind_ops\n", "# fmt: off"]
    for name, values in api.enums.items():
        lines += [f"{name} = c.c_int", *(f"{constant} = {value}" for constant, value in values.items()), ""]
    for name, signature in api.callbacks.items():
        lines.append(wrap(f"{name} = c.CFUNCTYPE(", python_signature(api, name, signature), ")"))
    for name, fields in api.structs.items():
        rows = [*(f'    ("{key}", {python_type(api, of)}),' for key, of in fields.items()), ")"]
        lines.append(f"\nclass {name}(c.Structure):")
        if any(
            of.base == name for of in fields.values()
        ):  # It must exist before it can point to its own kind.
            lines += ["    pass\n", f"{name}._fields_ = (", *rows]
        else:
            lines += [f"    {row}" for row in ["_fields_ = (", *rows]]
    lines.append("")
    for name, signature in api.functions.items():
        binder = "bind_ops" if name.startswith(OPS_PREFIXES) else "bind"
        lines.append(wrap(f"{name} = {binder}(", [f'"{name}"', *python_signature(api, name, signature)], ")"))
    return "\n".join(lines) + "\n"


def nim_name(name: str) -> str:
    return f"`{name}`" if name in NIM_KEYWORDS else name


def nim_type(of: Type) -> str:
    if of.length is not None:
        return f"array[{of.length}, {nim_type(Type(of.base, of.pointers))}]"
    if of.pointers == 1 and of.base in ("char", "void"):
        return "cstring" if of.base == "char" else "pointer"
    if of.pointers:
        return f"ptr {nim_type(Type(of.base, of.pointers - 1))}"
    return SCALARS[of.base][1] if of.base in SCALARS else of.base.title().replace("_", "")


def nim_signature(start: str, signature: Signature, end: str = "") -> str:
    result = "" if signature.result == Type("void") else f": {nim_type(signature.result)}"
    parameters = [f"{nim_name(name)}: {nim_type(of)}" for name, of in signature.parameters.items()]
    return wrap(f"{start}(", parameters, f"){result}{end}")


def nim_layer(api: Api) -> str:
    lines = [f"## The whole C API.\n##\n## {NOTICE}\n", "include ./private/linking\n", "type"]
    lines += [f"  {nim_type(Type(name))}* = object" for name in api.handles]
    lines += [f"  {nim_type(Type(name))}* = cint" for name in api.enums]
    for name, signature in api.callbacks.items():
        lines.append(nim_signature(f"  {nim_type(Type(name))}* = proc ", signature, " {.cdecl, raises: [].}"))
    for name, fields in api.structs.items():
        lines.append(f"\n  {nim_type(Type(name))}* {{.bycopy.}} = object")
        lines += [f"    {nim_name(key)}*: {nim_type(of)}" for key, of in fields.items()]
    for name, values in api.enums.items():
        lines.append("\nconst")
        lines += [f"  {constant}* = {nim_type(Type(name))}({value})" for constant, value in values.items()]
    lines.append("\n{.push importc, cdecl.}")
    lines += [nim_signature(f"proc {name}*", signature) for name, signature in api.functions.items()]
    return "\n".join([*lines, "{.pop.}\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clang", default="clang-22", help="the clang to run (default: %(default)s)")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a layer is stale")
    arguments = parser.parse_args()
    api = read_api(arguments.clang)
    for name, text in (("python/zl/raw.py", python_layer(api)), ("nim/src/zl/raw.nim", nim_layer(api))):
        path = ROOT / "bindings" / name
        if not arguments.check:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"bindings/{name} does not match include/zl. Run bindings/generate.py and commit it.")


if __name__ == "__main__":
    main()
