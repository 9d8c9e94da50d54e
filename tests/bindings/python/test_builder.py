"""Modules that are built or edited work wherever parsed ones do."""

import pickle

import numpy as np
import pytest
import zl

GUARDED = """.version 8.0
.target sm_80
.address_size 64
.visible .entry _Z4fillPi(.param .u64 x) {
    .reg .pred %p; .reg .u32 %t; .reg .u64 %x;
    mov.u32 %t, %tid.x; ld.param.u64 %x, [x]; mad.wide.u32 %x, %t, 4, %x; setp.lt.u32 %p, %t, 2;
    @%p st.u32 [%x], 7;
    setp.eq.u32 %p, %t, 9;
    @%p   trap; // Only a large block gets here.
}
"""


def run(program, name, *arguments, block=4):
    x = np.zeros(16, np.int32)
    program.get_function(name)(zl.InOut(x), *arguments, block=block)
    return x[:4].tolist()


@pytest.fixture(scope="module")
def built():
    """x[thread] = twice(table[thread]), where another module defines twice."""
    builder = zl.Builder(name="built")
    table = builder.variable("s32", "table", space="const", initial=[1, -2, 3], length=4)
    twice = builder.function("twice", linkage="extern")
    twice.result("s32"), twice.parameter("s32")
    k = builder.kernel("k", max_block=32)
    x = k.compute("ld.param.u64", zl.at(k.parameter("u64", "x", source_type="int*")))
    offset = k.compute("mul.wide.u32", k.compute("mov.u32", "%tid.x"), 4)
    value = k.compute("ld.const.s32", zl.at(k.compute("add.u64", k.compute("mov.u64", table), offset)))
    k.call(twice, value, results=[value])
    k.add("st.s32", zl.at(k.compute("add.u64", x, offset)), value)

    library = zl.Builder()
    twice = library.function("twice", linkage="visible")
    result, argument = twice.result("s32"), twice.parameter("s32")
    twice.add(
        "st.param.s32",
        zl.at(result),
        twice.compute("shl.b32", twice.compute("ld.param.s32", zl.at(argument)), 1),
    )
    return zl.link(builder.finish(), library.finish())


@pytest.mark.parametrize(
    "load",
    [
        zl.jit,
        lambda module: zl.jit(module, isolated=True, uncached=True),
        lambda module: zl.load(bytes(zl.lower(pickle.loads(pickle.dumps(module)), zl.Device().target))),
    ],
    ids=["jit", "isolated", "saved"],
)
def test_a_built_module_runs(built, load):
    program = load(built)
    assert run(program, "k") == [2, -4, 6, 0]
    with pytest.raises(TypeError, match="int32"):
        program.get_function("k")(zl.InOut(np.zeros(4, np.float32)), block=1)


def test_an_edit_never_gets_the_cached_code_of_another():
    module = zl.parse(GUARDED, "fill.ptx")
    (kernel,) = module.kernels
    store = kernel.instructions[4]
    assert run(zl.jit(module), "fill") == [7, 7, 0, 0]
    for number in (8, 9):
        builder = zl.edit(module, name="fill.ptx")
        builder[kernel].replace(store).add(store.mnemonic, store.operands[0], number)
        assert run(zl.jit(builder.finish()), "fill") == [number, number, 0, 0]
    assert run(zl.jit(module), "fill") == [7, 7, 0, 0]


def test_a_parameter_is_added_and_the_others_keep_their_types():
    module = zl.parse(GUARDED)
    store = module.kernels[0].instructions[4]
    builder = zl.edit(module)
    k = builder["fill"]
    k.rename("fill_with")
    code = k.replace(store)
    code.add(store.mnemonic, store.operands[0], code.compute("ld.param.u32", zl.at(k.parameter("u32"))))
    program = zl.jit(builder.finish())
    assert run(program, "fill_with", 5) == [5, 5, 0, 0]
    assert [each.source_type for each in program.get_function("fill_with").parameters] == ["int*", ""]
    assert run(zl.jit(zl.rename(module, "fill", "same")), "same") == [7, 7, 0, 0]


@pytest.mark.parametrize("isolated", [False, True])
def test_later_errors_have_places(isolated):
    module = zl.parse(GUARDED, "fill.ptx")
    builder = zl.edit(module)
    builder["fill"].start().add("pmevent", 1)
    with pytest.raises(zl.KernelTrapError) as trapped:
        run(zl.jit(builder.finish(), isolated=isolated), "fill", block=16)
    assert (trapped.value.file, trapped.value.line) == ("fill.ptx", 9)

    builder["fill"].after(0).add("tcgen05.fence::before_thread_sync")
    edited = builder.finish()
    with pytest.raises(zl.UnsupportedError) as refused:
        zl.lower(edited, "cpu", isolated=isolated)
    assert refused.value.file == "fill.ptx (edited)"
    assert str(edited).splitlines()[refused.value.line - 1] == refused.value.source_line
    assert "tcgen05" in refused.value.source_line


def test_mistakes():
    builder = zl.Builder()
    k, other = builder.kernel("k"), builder.kernel("other")
    with pytest.raises(zl.PTXError, match=r"in k: operand 2 of neg\.f32 must be \.f32"):
        k.compute("neg.f32", k.register("u32"))
    with pytest.raises(ValueError, match="of another function"):
        other.compute("neg.s32", k.register("s32"))
    with pytest.raises(TypeError, match="cannot be a dict"):
        k.add("bar.sync", {})
    with pytest.raises(ValueError, match="does not fit"):
        builder.variable("u8", "v", initial=[256])
    with pytest.raises(ValueError, match="not of the module"):
        builder[zl.parse(GUARDED).kernels[0]]
    assert [kernel.instructions for kernel in builder.finish().kernels] == [(), ()]


def test_an_index_from_elsewhere_is_refused():
    module, twin = zl.parse(GUARDED), zl.parse(GUARDED)
    builder, store = zl.edit(module), twin.kernels[0].instructions[4]
    k = builder["fill"]
    for mistake in (
        lambda: k.remove(store),
        lambda: k.add(store.mnemonic, *store.operands),
        lambda: k.add("ret", guard=store.predicate),
        lambda: k.compute("mov.u64", twin.kernels[0]),
        lambda: builder.hold_address(builder.variable("u64", "a"), zl.Builder().variable("u64", "b")),
        lambda: builder.hold_address(zl.Builder().variable("u64", "b"), k),
    ):
        with pytest.raises(ValueError, match="of another function or module"):
            mistake()


def test_a_function_has_blocks_and_its_instructions_print():
    (kernel,) = zl.parse(
        GUARDED.replace("@%p st", "@%p bra end; st").replace("trap;", "trap; end: ret;")
    ).kernels
    assert kernel.blocks == (
        zl.Block(range(5), (2, 1), (), False),
        zl.Block(range(5, 8), (2,), (0,), True),
        zl.Block(range(8, 9), (), (0, 1), True),
    )
    assert str(kernel.instructions[4]) == "@%p bra end;"


def rebuild(module):
    target = ", ".join(filter(None, [module.target, module.target_options]))
    builder = zl.Builder(target, ptx_version=module.ptx_version)
    for directive in module.directives:
        builder.directive(directive)
    variables = [builder.variable(each) for each in module.variables]
    bodies = [builder.function(each) for each in module.functions]
    for made, each in zip(variables, module.variables, strict=True):
        for address in each.addresses:
            builder.hold_address(made, address)
    for body, function in zip(bodies, module.functions, strict=True):
        for each in function.variables:
            is_result, is_parameter = each in function.results, each in function.parameters
            (body.result if is_result else body.parameter if is_parameter else body.variable)(each)
    for body, function in zip(bodies, module.functions, strict=True):
        for each in function.registers[sum(formal.space == "reg" for formal in function.variables) :]:
            body.register(each.type, each.name)
        labels = [(body.label(each.name), each.instruction) for each in function.labels]
        for index, instruction in enumerate([*function.instructions, None]):
            for label in (label for label, place in labels if place == index):
                body.place(label)
            for directive in (each for each in function.directives if each.instruction == index):
                body.directive(directive)
            if instruction:
                body.add(instruction.mnemonic, *instruction.operands, guard=instruction.predicate)
    return builder.finish()


@pytest.mark.parametrize("name", ["../parser/sources/directives.ptx", "textures.ptx", "copy_box.ptx"])
def test_a_module_is_rebuilt_by_walking(ptx_path, name):
    module = zl.parse(ptx_path.parent / name)
    assert str(rebuild(module)) == str(module)
