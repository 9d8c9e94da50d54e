"""A code object from `--emit hsaco` runs under plain HIP, with its variables."""

import ctypes

import hip
import numpy as np
import zl
from kernels import HEADER, kernel

PTX = (
    HEADER
    + """.global .u32 table[4] = {10, 20, 30};
    .const .u32 scale = 3;
    .global .u64 pointer = generic(table) + 4;
    .global .u32 unused = 77;\n"""
    + kernel("ld.global.u64 %a, [pointer]; ld.u32 %r0, [%a]; ld.const.u32 %r1, [scale]; mad.lo.u32 %x, %x, %r1, %r0;", "read")
    + kernel(".shared .b32 sum; st.shared.u32 [sum], 0; bar.sync 0; red.shared.add.u32 [sum], %x; bar.sync 0;"
             "ld.shared.u32 %r0, [sum]; st.global.u32 [table+4], %r0;", "write")
)  # fmt: skip


def test_kernels_share_their_variables():
    module = hip.load(zl.emit(PTX, zl.Device().target, "object"))
    numbers = np.arange(64, dtype=np.uint32)
    assert (hip.run(module, "read", numbers) == 3 * numbers + 20).all()
    hip.run(module, "write", numbers)
    assert (hip.run(module, "read", numbers) == 3 * numbers + numbers.sum()).all()
    address, size = ctypes.c_void_p(), ctypes.c_size_t()
    hip.call("hipModuleGetGlobal", ctypes.byref(address), ctypes.byref(size), module, b"unused")
    assert (size.value, hip.download(address, numbers[:1])[0]) == (4, 77)
