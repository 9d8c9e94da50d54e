"""Instruments any PTX module, so that its kernels count each thread's memory accesses by space and kind.

With a file it prints the instrumented PTX, whose variable `access_counts` has a row for each of SPACES and a
column for each of KINDS. With none it counts the accesses of a sample kernel, and checks them.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import zl

COUNTS = "access_counts"
SPACES = ("global", "shared", "local", "const", "param", "texture", "surface")
KINDS = ("load", "store", "atomic")

# What an instruction does with each of its addresses. The longest start of its mnemonic counts.
# What is absent, such as prefetch, moves no data. A vector, a fragment and a bulk copy are one access each.
ACCESSES = {
    **dict.fromkeys(["ld", "ldu", "ldmatrix", "wmma.load", "tex", "tld4", "suld"], ("load",)),
    **dict.fromkeys(["st", "stmatrix", "wmma.store", "sust", "tensormap.replace"], ("store", "atomic")),
    **dict.fromkeys(["atom", "red", "sured", "mbarrier", "cp.async.mbarrier"], ("atomic", "atomic")),
    **dict.fromkeys(["mbarrier.init", "mbarrier.inval"], ("store",)),
    **dict.fromkeys(["mbarrier.test_wait", "mbarrier.try_wait"], ("load",)),
    **dict.fromkeys(["cp.async", "tensormap.cp_fenceproxy"], ("store", "load", "atomic")),
    "cp.reduce": ("atomic", "load", "atomic"),
    "cp.async.bulk.prefetch": (),
}


def accesses(instruction: zl.Instruction) -> Iterator[tuple[zl.Operand, str]]:
    words = instruction.mnemonic.split(".")
    starts = (".".join(words[:count]) for count in range(len(words), 0, -1))
    kinds = next((ACCESSES[start] for start in starts if start in ACCESSES), ())
    return zip((operand for operand in instruction.operands if operand.is_address), kinds, strict=False)


def space_of(module: zl.Module, function: zl.Function, opcode: str, address: zl.Operand) -> str | None:
    """It is "generic" if only the running kernel can tell, and None where a call passes a value."""
    if address.kind == "list":  # Otherwise it is a tensor map, with coordinates.
        return {"te": "texture", "tl": "texture", "su": "surface"}.get(opcode[:2], "global")
    if address.kind == "variable":
        return module.variables[address.index].space
    if address.kind == "local":
        space = function.variables[address.index].space
        is_argument = function.is_kernel and address.index < len(function.parameters)
        return None if space == "param" and not is_argument else space
    return address.space


def offset(space: str, kind: str) -> int:
    return 8 * (SPACES.index(space) * len(KINDS) + KINDS.index(kind))


def generic_counter(
    code: zl.FunctionBuilder, counts: zl.Operand, address: zl.Operand, kind: str
) -> zl.Operand:
    """Adds instructions that find where an address points, and gives the address of that space's counter."""
    pointer = code.compute("add.u64", address.base, address.value if address.kind == "register" else 0)
    chosen: zl.Operand | int = offset("global", kind)
    for space in ("shared", "local"):
        chosen = code.compute(
            "selp.u64", offset(space, kind), chosen, code.compute(f"isspacep.{space}", pointer)
        )
    return zl.at(code.compute("add.u64", code.compute("mov.u64", counts), chosen))


def instrument(module: zl.Module) -> zl.Module:
    """The counters are a module variable, so called functions reach them and launches stay the same."""
    if module.address_bits != 64:
        raise ValueError(f"{module.name} has 32-bit addresses, which zl does not run")
    builder = zl.edit(module)
    counts = builder.variable("u64", COUNTS, length=len(SPACES) * len(KINDS), linkage="visible")
    for function in module.functions:
        for instruction in function.instructions:
            for address, kind in accesses(instruction):
                if space := space_of(module, function, instruction.opcode, address):
                    code = builder[function].before(instruction)  # The instruction may overwrite its guard.
                    if space == "generic":
                        counter = generic_counter(code, counts, address, kind)
                    else:
                        counter = zl.at(counts, offset(space, kind))
                    code.add("red.global.add.u64", counter, 1, guard=instruction.predicate)
    return builder.finish()


def read_counts(program: zl.Program) -> dict[tuple[str, str], int]:
    """The counts that are not zero, over all launches so far."""
    table = program.get_variable(COUNTS, np.uint64).get().reshape(len(SPACES), len(KINDS))
    return {(SPACES[row], KINDS[column]): int(table[row, column]) for row, column in np.argwhere(table)}


SAMPLE = """
.version 8.0
.target sm_80
.address_size 64
.const .u32 step = 3;

.func (.reg .u32 value) fetch(.reg .u64 pointer) { ld.u32 value, [pointer]; ret; }

// The first 10 threads fetch from global memory, and the rest from shared memory. Odd ones add to the result.
.visible .entry sample(.param .u64 data) {
    .shared .u32 tile[32];
    .reg .pred %first, %odd;
    .reg .u32 %thread, %value, %step;
    .reg .u64 %data, %tile, %chosen;
    mov.u32 %thread, %tid.x;
    st.shared.u32 tile[%thread], %thread;
    bar.sync 0;
    ld.param.u64 %data, [data];
    cvta.shared.u64 %tile, tile+4;
    setp.lt.u32 %first, %thread, 10;
    selp.u64 %chosen, %data, %tile, %first;
    call (%value), fetch, (%chosen);
    and.b32 %thread, %thread, 1;
    setp.ne.u32 %odd, %thread, 0;
    @!%odd ret;
    ld.const.u32 %step, [step];
    mul.lo.u32 %value, %value, %step;
    @!%first red.global.add.u32 [%data+4], %value;
}
"""


def count_the_sample() -> None:
    program, data = zl.jit(instrument(zl.parse(SAMPLE))), np.zeros(2, np.uint32)
    program.get_function("sample")(zl.InOut(data), block=32)
    counts = read_counts(program)
    for (space, kind), count in counts.items():
        print(f"{space:8}{kind:8}{count:4}")
    assert data[1] == 11 * 3
    assert counts == {
        ("global", "load"): 10,
        ("global", "atomic"): 11,
        ("shared", "load"): 22,
        ("shared", "store"): 32,
        ("const", "load"): 16,
        ("param", "load"): 32,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="PTX to instrument")
    if path := parser.parse_args().file:
        print(instrument(zl.parse(path)), end="")
    else:
        count_the_sample()
