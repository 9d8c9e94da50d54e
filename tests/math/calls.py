"""Runs functions of libdevice from PTX that only declares them, as a compiler writes it."""

import numpy as np
import zl
from catalogue import TYPES

BLOCK = 64
HEADER = ".version 7.0\n.target sm_70\n.address_size 64\n"


def bits_of(kind):
    return 64 if kind in "dlL" else 32


def passed_bits(function):
    taken = [32, 64] if function.takes_array else [bits_of(kind) for kind in function.parameters]
    return taken + [64] * len(function.results[1:])


def declaration(function):
    result = "" if function.results[0] == "-" else f"(.param .b{bits_of(function.results[0])} r)"
    parameters = ", ".join(f".param .b{bits} p{i}" for i, bits in enumerate(passed_bits(function)))
    return f".extern .func {result} {function.name}({parameters});\n"


def call(function):
    """Each argument and result has a row of 8-byte cells, and %at moves from row to row."""
    lines = [f".param .b{bits} p{i};" for i, bits in enumerate(passed_bits(function))]
    step = "add.u64 %at, %at, %stride;"
    for i, kind in enumerate(function.parameters):
        bits = bits_of(kind)
        place = (
            f"local.b{bits} [cells + {i * bits // 8}]" if function.takes_array else f"param.b{bits} [p{i}]"
        )
        lines.append(f"ld.global.b{bits} %v{bits}, [%at]; st.{place}, %v{bits}; {step}")
    if function.takes_array:
        lines.append(f"st.param.b32 [p0], {len(function.parameters)}; st.param.b64 [p1], %cells;")
    for i in range(len(function.results[1:])):
        lines.append(f"add.u64 %v64, %cells, {8 * i}; st.param.b64 [p{len(function.parameters) + i}], %v64;")
    arguments = ", ".join(f"p{i}" for i in range(len(passed_bits(function))))
    if function.results[0] == "-":
        lines.append(f"call {function.name}, ({arguments});")
    else:
        lines.append(f".param .b{bits_of(function.results[0])} r; call (r), {function.name}, ({arguments});")
    for i, kind in enumerate(function.results):
        bits = bits_of(kind)
        place = f"local.b{bits} %v{bits}, [cells + {8 * i - 8}]" if i else f"param.b{bits} %v{bits}, [r]"
        lines += [f"ld.{place}; st.global.b{bits} [%at], %v{bits}; {step}"] * (kind != "-")
    return "{\n" + "\n".join(lines) + "\n}\n"


def module_of(functions):
    """Its kernel `run` calls each function once."""
    return f"""{HEADER}{"".join(map(declaration, functions))}
.visible .entry run(.param .u64 rows, .param .u64 stride) {{
.reg .b32 %v32, %r<3>; .reg .b64 %v64, %at, %stride, %cells; .local .align 8 .b8 cells[40];
mov.u32 %r0, %ctaid.x; mov.u32 %r1, %tid.x; mad.lo.u32 %r2, %r0, {BLOCK}, %r1; cvta.local.u64 %cells, cells;
ld.param.u64 %stride, [stride]; ld.param.u64 %at, [rows]; cvta.to.global.u64 %at, %at;
mad.wide.u32 %at, %r2, 8, %at;
{"".join(map(call, functions))}}}
"""


def unsigned(kind):
    return f"u{np.dtype(TYPES[kind]).itemsize}"


def run(kernel, functions, arguments):
    """For each function, a list of arrays: its results."""
    width = -(-max(len(each[0]) for each in arguments) // BLOCK) * BLOCK
    outputs = [function.results.lstrip("-") for function in functions]
    table = np.zeros((sum(map(len, arguments)) + sum(map(len, outputs)), width), "u8")
    rows, places = iter(table), []
    for function, columns, kinds in zip(functions, arguments, outputs, strict=True):
        for kind, column in zip(function.parameters, columns, strict=True):
            next(rows)[: len(column)] = column.view(unsigned(kind))
        places.append([(kind, next(rows)[: len(columns[0])]) for kind in kinds])
    kernel(zl.InOut(table), 8 * width, block=BLOCK, grid=width // BLOCK)
    return [[row.astype(unsigned(kind)).view(TYPES[kind]) for kind, row in each] for each in places]
