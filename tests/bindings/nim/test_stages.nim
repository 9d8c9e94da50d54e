import std/[json, os, sequtils, strutils, tempfiles, unittest]
import zl, zl/raw, zl/private/calls
import ./common

proc tripled(program: Program): seq[float32] =
  result = @[0'f32, 1, 2, 3]
  program.kernel("scale_pairs").launch(inOut(result), 2, 3, threads = 32)

suite "stages":
  let (module, target) = (parsePtxFile(dataFolder / "scale_pairs.ptx"), defaultDevice().target)
  const expected = @[0'f32, 3, 6, 9]

  test "a device names its hardware":
    if target == "cpu": check defaultDevice().info.hardware == {}
    if target == "gfx1100": check defaultDevice().info.hardware == {Hardware.MatrixF16}

  test "a module prints, and runs":
    check jit(module).tripled == expected
    check jit($module).tripled == expected

  test "LLVM IR becomes a module":
    const text = "define ptx_kernel void @set(ptr %x) {\n  store i32 42, ptr %x\n  ret void\n}"
    var x = @[0'i32]
    let made = parseIr(text, IrOptions(architecture: "sm_90"))
    jit(made).kernel("set").launch(inOut(x), threads = 1)
    check (x[0], made.info.target, isIr(text), isIr($made)) == (42'i32, "sm_90", true, false)
    checkFails(Status.Compile, "bad.ll:2:9"): discard parseIr(text.replace("i32", "f32"), IrOptions(name: "bad.ll"))
    checkFails(Status.Ptx, "parseIr"): discard parsePtx(text)
    checkFails(Status.Io, "absent.ll"): discard parseIrFile("absent.ll")

  test "an error has its place":
    var error: ref ZlException
    try: discard parsePtx(scalePairs.replace("mov.u32", "move.u32"), name = "bad.ptx")
    except ZlException as raised: error = raised
    check (error.status, error.file, error.line, error.column) == (Status.Ptx, "bad.ptx", 14, 5)
    checkFails(Status.Io, "absent.ptx"): discard parsePtxFile("absent.ptx")

  test "a kind has C's number, and one from a later release is unknown":
    check (ord DeviceKind.Cuda, ord Verdict.Problem) == (int ZL_DEVICE_CUDA, int ZL_VERDICT_PROBLEM)
    check (ord Linkage.Extern, ord OperandKind.List) == (int ZL_LINKAGE_EXTERN, int ZL_OPERAND_LIST)
    check [ord DeviceKind.Unknown, ord Verdict.Unknown, ord Linkage.Unknown, ord OperandKind.Unknown] ==
      [-1, -1, -1, -1]
    check Finding.describe(ZlFindingInfo(verdict: ZlVerdict(ord(Verdict.high) + 1))).verdict == Verdict.Unknown

  test "walking":
    let function = module.function("scale_pairs")
    check module.info.target == "sm_70"
    check module.variables[0].initial.startsWith("\1\0\0\0\2")
    check sequtils.toSeq(module.kernels).mapIt(it.linkage) == @[Linkage.Visible]
    check function.parameters.mapIt(it.name) == @["x", "n", "factor"]
    check function.labels.mapIt((it.name, it.instruction)) == @[("done", 11)]
    check function.registers[function.instruction(3).guardRegister].name == "%outside"
    let load = sequtils.toSeq(function.instructions)[7]
    check load.opcode == "ld" and load.opcode in opcodes()
    check load.operands[0].kind == OperandKind.List
    check load.operands[0].elements.mapIt(it.name) == @["%low", "%high"]

  test "source: templates, defines and linking":
    let options = SourceOptions(relocatable: true, defines: @["FACTOR=2"])
    let library = compileCuda("__device__ int times(int x) { return FACTOR * x; }", options)
    let user = compileCuda("__device__ int times(int); __global__ void run(int *x) { *x = times(*x); }",
                           options)
    var x = [20'i32]
    jit(link(parsePtx(user.ptx), parsePtx(library.ptx))).kernel("run").launch(inOut(x), threads = 1)
    let templates = compileCuda("template <int N> __global__ void add(int *x) { *x += N; }",
                                SourceOptions(nameExpressions: @["add<1>", "add<2>"]))
    jit(templates).kernel("add<2>").launch(inOut(x), threads = 1)
    check x == [42'i32]
    check cudaCompiler().split[0] in ["NVRTC", "nvcc", "clang"]
    checkFails(Status.Compile, "oops"): discard compileCuda("__global__ void k() { oops; }")

  test "saved code":
    let (code, folder) = (merge(module.lower("gfx942"), module.lower(target)), createTempDir("zl", ""))
    defer: removeDir folder
    code.save(folder / "scale.zlc")
    check code.objects.len == 2 and code.objects[0].data.startsWith("\x7fELF")
    check code.metadata["kernels"][0]["name"].getStr == "scale_pairs"
    check code.saved.isCode
    replaceFile(folder / "copy.zlc", code.saved)
    check readFile(folder / "copy.zlc") == code.saved
    check openCode(code.saved).load.tripled == expected
    check openCodeFile(folder / "scale.zlc").load.tripled == expected
    checkFails(Status.Code, ""): discard openCode(code.saved[0 .. ^9])
    checkFails(Status.Target, "gfx803"): discard module.lower("gfx803").load

  test "IR goes out and comes back":
    check lowerLlvm(module.emit(target, Format.LlvmBitcode)).load.tripled == expected
    let changed = module.emit(target, Format.LlvmText).replace("fmul", "fadd")
    check lowerLlvm(changed, Isolation(enabled: true)).load.tripled == @[3'f32, 4, 5, 6]
    check "s_endpgm" in module.emit("gfx1100", Format.Assembly, LowerOptions(threads: dim3 64))
    check "gfx1100" in targets()

  test "IR for no target, and the code that runs":
    let changed = module.emitNvvm.replace("fmul", "fadd")
    check parseIr(changed).lower(target).load.tripled == @[3'f32, 4, 5, 6]
    let code = module.lower("gfx1100", LowerOptions(lines: Lines.All))
    check "s_endpgm" in code.disassemble and "\t// " in code.disassemble
    check "s_endpgm" in emitLlvm(module.emit("gfx1100", Format.LlvmText), Format.Assembly)
    let kernel = module.jit(options = JitOptions(lines: Lines.All)).kernel("scale_pairs")
    check "\t// " in kernel.emit(Format.Assembly, dim3 64) and "fmul" in kernel.emit(Format.LlvmText)
    check kernel.prepare.occupancy <= kernel.prepare.maxOccupancy

  test "the cache":
    module.fillCache("gfx1030")
    check cacheInfo().entryCount > 0 and dirExists(cacheInfo().folder)

  test "images":
    proc little(value, bytes: int): string =
      for shift in 0 ..< bytes: result.add char(value shr (8 * shift) and 255)
    let payload = scalePairs.alignLeft(scalePairs.len div 8 * 8 + 8, '\0')
    let entry = ("\1\0\1\1" & little(64, 4) & little(payload.len, 8)).alignLeft(28, '\0') & little(70, 4)
    let fatBinary = "\x50\xed\x55\xba\1\0\16\0" & little(64 + payload.len, 8) &
      entry.alignLeft(64, '\0') & payload
    check fatBinary.isImage and openImage(fatBinary).moduleCount == 1
    check jit(openImage(fatBinary).module).tripled == expected
    check jit(openImage(fatBinary).link).tripled == expected
    check jit(openImage(fatBinary).outline).tripled == expected
    check jit(outlinePtx(payload)).tripled == expected
    check "libzl.so.0" in openImageFile(getAppFilename()).libraries
    check not openImageFile(getAppFilename()).isStripped

  test "passes are listed, and can be skipped":
    let names = passes(target).filterIt(it.optimizes).mapIt(it.name)
    check "optimize" in names
    check load(lower(module, target, LowerOptions(skipPasses: "optimize", verifyEach: true))).tripled == expected
    checkFails(Status.Argument, "cannot be skipped"):
      discard lower(module, target, LowerOptions(skipPasses: "translate"))
