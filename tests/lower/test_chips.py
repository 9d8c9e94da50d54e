"""Each row of lib/code/chips.def agrees with what LLVM knows of that chip."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
import zl
from kernels import module

TABLE = Path(__file__).parents[2] / "lib/code/chips.def"


def clang(*arguments, text=""):
    command = [os.environ["ZL_CLANG"], *map(str, arguments)]
    return subprocess.run(command, input=text, capture_output=True, encoding="latin-1")


@dataclass
class Chip:
    name: str
    lds_kibibytes: int
    vgpr_kibibytes: int
    getpc_opcode: int
    facts: set  # Its features, its matrix unit and its hardware id.
    members: tuple  # Of a generic target: how their names start.

    def clang(self, *arguments, text):
        target = ["--target=amdgcn-amd-amdhsa", f"-mcpu={self.name}", "-nogpulib"]
        return clang(*target, *arguments, "-o", "-", "-", text=text)


def read_rows():
    table = clang("-E", "-P", "-x", "c", TABLE).stdout
    for row, members in re.findall(r'\b(?:CHIP|GENERIC)\((gfx[^{"]*)(?:\{|"(.*)")', table):
        name, lds, _, vgprs, getpc, *facts = re.findall(r"[\w-]+", row.replace("CHIP_", ""))
        yield Chip(name, int(lds), int(vgprs), int(getpc, 16), set(facts), tuple(members.split()))


CHIPS = list(read_rows())
each_chip = pytest.mark.parametrize("chip", CHIPS, ids=lambda chip: chip.name)

# The assembler takes each line only for a chip of which that fact is true.
INSTRUCTIONS = {
    "DOT4": "v_dot4_u32_u8 v0, v1, v2, v3",
    "DOT4_MIXED_SIGNS": "v_dot4_i32_iu8 v0, v1, v2, v3",
    "PACKED_F32": "v_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[6:7]",
    "ROW_SHARE": "v_mov_b32_dpp v0, v1 row_xmask:1 row_mask:0xf bank_mask:0xf",
    "PERMLANEX16": "v_permlanex16_b32 v0, v1, s0, s1",
    "TWO_SCALAR_OPERANDS": "v_add_f32_e64 v0, s0, s1",
    "SDWA": "v_mov_b32_sdwa v0, v1 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_1",
    "DUAL_ISSUE": "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v2",
    "ACCUMULATORS": "global_load_dword a0, v[0:1], off",
    "F32_ATOMICS": "global_atomic_add_f32 v[0:1], v2, off",
    "F64_ATOMICS": "global_atomic_add_f64 v[0:1], v[2:3], off",
    "SEVERAL_L2S": "buffer_wbl2 sc1",
    "MFMA": "v_mfma_f32_4x4x4bf16_1k v[0:3], v[4:5], v[6:7], v[0:3]",
    "MFMA_TF32": "v_mfma_f32_16x16x8_xf32 v[0:3], v[4:5], v[6:7], v[0:3]",
    "MFMA_DEEP_BYTES": "v_mfma_i32_16x16x32_i8 v[0:3], v[4:5], v[6:7], v[0:3]",
    "WMMA_RDNA3": "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]",
    "WMMA_RDNA4": "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], v[0:7]",
    "HW_XCC_ID": "s_getreg_b32 s0, hwreg(HW_REG_XCC_ID)",
    "HW_ID1": "s_getreg_b32 s0, hwreg(HW_REG_HW_ID1)",
}
ONLY_FOR_SPEED = {"DOT4", "DOT4_MIXED_SIGNS", "PACKED_F32", "MFMA", "WMMA_RDNA3", "WMMA_RDNA4"}
ONLY_FOR_SPEED |= {"F32_ATOMICS", "F64_ATOMICS"}

# What the compiler makes of this shows the facts that no one instruction does.
PROBE = """
#define KERNEL __attribute__((amdgpu_kernel, amdgpu_flat_work_group_size(1, 64))) void
KERNEL crowded(void) { __asm__ volatile("" ::: "v127"); }
__attribute__((address_space(3), loader_uninitialized)) volatile float tile[1 << 20];
KERNEL probe(float *x, int i) {
    tile[i] = __builtin_fminf(__builtin_elementwise_sin(x[0]), x[1]);
    __scoped_atomic_fetch_or((int *)x, i, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}
"""

EVERY_FEATURE = module(""".local .b32 kept[99]; .reg .b32 %m<4>;
    mov.u64 %a, kept; mad.wide.u32 %a, %x, 4, %a; st.local.u32 [%a], %t; ld.local.u32 %r0, [kept];
    dp4a.s32.s32 %x, %x, %t, %r0; dp4a.u32.u32 %x, %x, %t, %x; dp4a.s32.u32 %x, %x, %t, %x;
    shfl.sync.bfly.b32 %x, %x, 16, 31, -1; shfl.sync.bfly.b32 %x, %x, 8, 31, -1;
    mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%m0, %m1, %m2, %m3}, {%x, %t, %x, %t}, {%x, %t}, {%x, %x, %x, %x};
    mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%m0, %m1, %m2, %m3}, {%x, %t, %x, %t}, {%x, %t}, {%m0, %m1, %m2, %m3};
    mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32 {%m0, %m1, %m2, %m3}, {%x, %t}, {%x}, {%m0, %m1, %m2, %m3};
    sin.approx.f32 %x, %m0; min.f32 %x, %x, %m1; mov.u32 %r1, %smid; add.u32 %x, %x, %r1; fence.sc.gpu;""")  # fmt: skip
USED = {
    "DOT4": "v_dot4",
    "DOT4_MIXED_SIGNS": "v_dot4_i32_iu8",
    "PERMLANEX16": "v_permlanex16",
    "MFMA": "v_mfma",
    "WMMA_RDNA3": "v_wmma",
    "WMMA_RDNA4": "v_wmma",
}


def test_the_rows_are_the_amd_targets():
    assert [chip.name for chip in CHIPS] == [name for name in zl.targets() if name.startswith("gfx")]


@pytest.mark.parametrize("generic", [chip for chip in CHIPS if chip.members], ids=lambda chip: chip.name)
def test_a_generic_target_is_what_its_members_share(generic):
    members = [chip for chip in CHIPS if chip.name.startswith(generic.members)]
    assert len(members) >= max(len(generic.members), 2)
    assert generic.facts == set.intersection(*(chip.facts for chip in members))
    assert generic.lds_kibibytes == min(chip.lds_kibibytes for chip in members)
    assert generic.vgpr_kibibytes == min(chip.vgpr_kibibytes for chip in members)


@each_chip
def test_the_assembler_has_the_rows_instructions(chip):
    errors = chip.clang("-x", "assembler", "-c", text="\n".join(INSTRUCTIONS.values())).stderr
    refused = {int(line) for line in re.findall(r":(\d+):\d+: error", errors)}
    present = {fact for line, fact in enumerate(INSTRUCTIONS, 1) if line not in refused}
    claimed = chip.facts & set(INSTRUCTIONS)
    assert claimed - present == set()
    assert present - claimed <= ONLY_FOR_SPEED


@each_chip
def test_the_compiler_shows_the_rows_facts(chip):
    done = chip.clang("-x", "c", "-O1", "-S", text=PROBE)
    assert f"exceeds limit ({chip.lds_kibibytes * 1024})" in done.stderr
    code = done.stdout
    wave_size = 32 if "WAVE32" in chip.facts else 64
    assert f".wavefront_size: {wave_size}" in code
    assert (".amdhsa_enable_private_segment" in code) == ("FLAT_SCRATCH" in chip.facts)
    assert "cmpswap" not in code or "HOST_ATOMICS" not in chip.facts
    assert "v_fract" not in code or "SINE_LOSES_SIGN" in chip.facts
    assert ("_min_num" not in code) == ("SNAN_WINS_MIN_MAX" in chip.facts)
    granule = 24 if chip.vgpr_kibibytes == 192 else 16
    wave_bytes = -(-128 // granule) * granule * 4 * wave_size
    waves = int(re.search(r"Occupancy: (\d+)", code)[1])
    advice = f"LLVM fits {waves} waves of 128 registers: correct the row's VGPR KiB (64, 128 or 192)"
    assert waves == chip.vgpr_kibibytes * 1024 // wave_bytes, advice


@each_chip
def test_the_opcode_of_getpc_is_llvms(chip):
    source = '.section .rodata\n.ascii "HERE"\ns_getpc_b64 s[0:1]\n'
    made = chip.clang("-x", "assembler", "-c", text=source).stdout
    assert ord(made[made.index("HERE") + 5]) == chip.getpc_opcode


@each_chip
def test_a_kernel_that_uses_every_feature_compiles(chip):
    code = zl.emit(EVERY_FEATURE, chip.name, "assembly", block=64)
    assert {word for word in USED.values() if word in code} == {USED[fact] for fact in chip.facts & set(USED)}
    if {"WAVE32", "WAVE64"} <= chip.facts:
        assert ".wavefront_size: 64" in zl.emit(EVERY_FEATURE, chip.name, "assembly", wave_size=64)
