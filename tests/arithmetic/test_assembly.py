"""No chip gets an instruction that stands for several and rounds otherwise. The simulator has only five."""

import re

import pytest
from programs import HEADER, write, zl

# Chips whose sets of arithmetic instructions differ.
CHIPS = [f"gfx{model:x}" for model in (0x803, 0x900, 0x906, 0x90A, 0x950, 0x1011, 0x1030, 0x1150, 0x1250)]
WIDEN = "cvt.f32.f16 %w, %h0; cvt.f32.f16 %x, %h1; cvt.f32.f16 %y, %h2; cvt.f32.f16 %z, %h3;"
NARROW = "cvt.rn.f16.f32 %h0, %d; mov.b32 %d, {%h0, %h1};"
CHAINS = [
    f"mul.rn.F %d, %a, %b; {NARROW}",
    f"fma.rn.F %d, %a, %b, %c; {NARROW}",
    f"mul.F %d, %a, %b; add.F %d, %d, %c; {NARROW}",
    "mul.rn.F %x, %a, %b; fma.rn.F %y, %a, %c, %b; cvt.rn.f16x2.f32 %d, %x, %y;",
    f"{WIDEN} mul.F %w, %w, %y; add.F %c, %c, %w; mul.F %x, %x, %z; add.F %d, %c, %x;",
    f"{WIDEN} rcp.rn.F %d, %w; {NARROW}",
    f"{WIDEN} sqrt.rn.F %d, %w; {NARROW}",
]
INEXACT = r"v_(?:fma|mad)_mix(?:lo|hi)\w*|v_mad_mix\w*|v_dot2\w*|[sv]_(?:rcp|rsq|sqrt)_f16|v_cvt_pk_?rtz\w*"
# Each product must be rounded before the addition.
UNFUSED = [
    "mul.rn.F %d, %a, %b; add.F %d, %d, %c;",
    "mul.F %d, %a, %b; add.rn.F %d, %d, %c;",
    "mul.rn.F %d, %a, %b; mul.F %d, %d, -1.0; add.F %d, %d, %c;",
    "mul.f16 %h0, %h0, %h2; cvt.f32.f16 %d, %h0; add.F %d, %d, %c;",
    f"{WIDEN} mul.F %d, %w, %y; {NARROW} add.f16 %h0, %h0, %h3; mov.b32 %d, {{%h0, %h1}};",
]


def assembly(target, chains, mode):
    body = "".join(
        f"ld.global.v4.b32 {{%a, %b, %c, %d}}, [%at+{16 * i}];"
        "mov.b32 {%h0, %h1}, %a; mov.b32 {%h2, %h3}, %b;"
        f"{chain.replace('.F', mode + '.f32')} st.global.b32 [%out+{4 * i}], %d;\n"
        for i, chain in enumerate(chains)
    )
    kernel = f""".visible .entry k(.param .u64 from, .param .u64 to) {{
        .reg .b64 %at, %out; .reg .b32 %a, %b, %c, %d, %w, %x, %y, %z; .reg .b16 %h<4>;
        ld.param.u64 %at, [from]; ld.param.u64 %out, [to]; mov.u32 %a, %tid.x; mad.wide.u32 %at, %a, 256, %at;
        {body} ret; }}"""
    return zl("compile", write("k.ptx", HEADER + kernel), "--target", target, "--emit", "asm").stdout


@pytest.mark.parametrize("mode", ["", ".ftz"])
@pytest.mark.parametrize("chip", CHIPS)
def test_no_inexact_instruction_is_selected(scratch, chip, mode):
    text = assembly(chip, CHAINS, mode)
    assert "v_cvt_f16_f32" in text
    assert re.findall(INEXACT, text) == []


# v_mad_f32 and v_mac_f32 round their product, and may stay.
@pytest.mark.parametrize("mode", ["", ".ftz"])
@pytest.mark.parametrize("target", [*CHIPS, "sm_80", "cpu:x86-64-v4"])
def test_only_mul_and_add_without_a_rounding_mode_are_fused(scratch, target, mode):
    text = assembly(target, UNFUSED, mode)
    assert "mul" in text
    assert (
        re.findall(
            r"v_(?:pk_|dual_)?fma(?!_mix_f32 [^,]*, [^,]*, 1.0)\w*|v_mad_mix|\bfma\.rn|vfn?m(?:add|sub)", text
        )
        == []
    )


@pytest.mark.parametrize("kind", ["f32", "f64"])
@pytest.mark.parametrize("opcode", ["min", "max"])
def test_avx512_tests_an_extremum_for_a_nan_though_one_operand_is_none(scratch, opcode, kind):
    kernel = f""".visible .entry k(.param .u64 data, .param .s32 n) {{
        .reg .b64 %at; .reg .b32 %n; .reg .{kind} %x, %y;
        ld.param.u64 %at, [data]; ld.param.s32 %n, [n]; ld.global.{kind} %x, [%at];
        cvt.rn.{kind}.s32 %y, %n; {opcode}.{kind} %x, %x, %y; st.global.{kind} [%at], %x; }}"""
    options = ["--target", "cpu:x86-64-v4", "--block", "1", "--emit", "asm"]
    text = zl("compile", write("k.ptx", HEADER + kernel), *options).stdout
    assert "vfpclass" not in text
    assert "vcmpunord" in text
