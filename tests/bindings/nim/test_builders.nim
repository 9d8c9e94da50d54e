import std/[sequtils, strutils, unittest]
import zl
import ./common

proc counting(): Module =
  ## Each thread stores 1 + 2 + ... + n.
  let builder = newBuilder(name = "counting")
  let k = builder.addKernel("count", tuning = ".maxntid 64")
  let (x, n) =
    (k.addParameter(declaration("u64", "x", sourceType = "int*")), k.addParameter(declaration("s32")))
  let (left, total, again) = (k.compute("ld.param.s32", at n), k.compute("mov.s32", 0), k.addLabel("again"))
  k.place again
  k.add("add.s32", total, total, left)
  k.add("sub.s32", left, left, 1)
  k.addIf(not k.compute("setp.eq.s32", left, 0), "bra", again)
  k.locate("count.nim", 7)
  k.add("st.s32", at k.compute("ld.param.u64", at x), total)
  builder.finish

proc run(module: Module; name = "count"): int32 =
  var x = [0'i32]
  jit(module).kernel(name).launch(inOut(x), 4, threads = 1)
  x[0]

suite "builders":
  let module = counting()
  let function = module.function("count")

  test "a built kernel runs, and knows its parameter's type":
    check module.run == 10
    var wrong = [0'f32]
    checkFails(Status.Argument, "takes int32"):
      jit(module).kernel("count").launch(inOut(wrong), 4, threads = 1)

  test "a refusal leaves the builder usable":
    let builder = module.edit
    checkFails(Status.Ptx, "operand 2 of mov.s32"): discard builder[function].compute("mov.s32", 1.5)
    check $builder.finish == $module

  test "what was walked in another module is refused":
    let other = counting().function("count")
    checkFails(Status.Argument, "not of the module"): discard module.edit[other]
    checkFails(Status.Argument, "of another function"): module.edit[function].remove(other.instruction(0))

  test "it is walked":
    check $function.instruction(5) == "@!%p2 bra again;"
    check function.blocks.mapIt((it.instructions, it.successors, it.predecessors, it.leaves)) ==
      @[(0 .. 1, @[1], newSeq[int](), false), (2 .. 5, @[1, 2], @[0, 1], false),
        (6 .. 7, newSeq[int](), @[1], true)]
    check function.directives.mapIt((it.file, it.line, it.instruction)) == @[("count.nim", 7, 6)]
    check function.maxBlock == [64, 1, 1]

  test "it is edited, renamed and extracted":
    let (builder, sum) = (module.edit, function.instruction(2))
    let (k, total) = (builder[function], sum.operands[0])
    k.replace(sum).add("mad.lo.s32", total, sum.operands[2], sum.operands[2], total)
    k.before(function.instruction(6)).add("neg.s32", total, total)
    let table = builder.addVariable(declaration("u64", "table", initial = "\1", bytes = 16))
    builder.holdAddress(table, InitialAddress(offset: 8, index: function.index, isFunction: true))
    let edited = builder.finish
    check "table[2] = {1, count}" in $edited and edited.variables[0].addresses[0].offset == 8
    let part = edited.rename("count", "squares").extract("squares")
    check (part.run("squares"), part.info.variableCount, module.run) == (-30'i32, 0, 10'i32)
