import std/[sequtils, unittest]
import zl
import ./common

type Particle = object
  tag: int8
  mass: float64
  charge: int32

suite "launch":
  let (numbers, scale) = (program.kernel("numbers"), program.kernel("scale"))

  test "host arrays are copied in and out":
    var total = newSeq[float32](3)
    program.kernel("add").launch(input([1'f32, 2, 3]), [10'f32, 10, 10].toBuffer, output(total), threads = 3)
    scale.launch(inOut(total), 2, 2, threads = 3)
    check total == @[22'f32, 24, 13]

  test "a count of threads chooses the block and the grid":
    var ones = newSeqWith(1000, 1'f32)
    scale.launch(inOut(ones), 1000, 2, count = ones.len)
    scale.launch(inOut(ones), 1000, 3, count = 65, threads = 64)
    scale.launch(inOut(ones), 1000, 5, count = 0)
    check ones == newSeqWith(128, 6'f32) & newSeqWith(872, 2'f32)
    checkFails(Status.Argument, "not both"): scale.launch(inOut(ones), 1000, 2, count = 5, grid = 2)

  test "numbers take their parameters' types":
    var found: array[8, float]
    numbers.launch(output(found), true, -128, -32768, int32.low, uint32.high, int64.low, 0.5, 3, threads = 1)
    check found == [1.0, -128, -32768, float int32.low, float uint32.high, float int64.low, 0.5, 3]

  test "structs go by value, and nil is a pointer":
    var found: array[4, float]
    let particle = Particle(tag: 3, mass: 1.5, charge: -2)
    program.kernel("particle").launch('\t', particle, output(found), threads = 1)
    check found == [9.0, 3, 1.5, -2]
    let isNull = newBuffer[int32](1)
    program.kernel("is_null").launch(nil, isNull.address, threads = 1)
    check isNull[0] == 1

  test "a bad argument names its parameter":
    let x = newBuffer[float32](1)
    checkFails(Status.Argument, "parameter 1 (int n): is out of range"):
      scale.launch(x, 1 shl 32, 1.0, threads = 1)
    checkFails(Status.Argument, "int n): is out of range"): scale.launch(x, -2147483649, 1.0, threads = 1)
    checkFails(Status.Argument, "factor): is out of range"): scale.launch(x, 1, 1e39, threads = 1)
    checkFails(Status.Argument, "int n): cannot take a float"): scale.launch(x, 1.0, 1.0, threads = 1)
    checkFails(Status.Argument, "int n): is not a pointer"): scale.launch(x, x, 1.0, threads = 1)
    checkFails(Status.Argument, "factor): is missing"): scale.launch(x, 1, threads = 1)
    checkFails(Status.Argument, "takes 3 arguments, not 4"): scale.launch(x, 1, 1, 1, threads = 1)
    checkFails(Status.Argument, "cannot take 24 bytes"): scale.launch(x, Particle(), 1, threads = 1)
    checkFails(Status.Argument, "needs threads"): scale.launch(x, 1, 1)
    checkFails(Status.Argument, "the size 0"): scale.launch(x, 1, 1, threads = 1, grid = (1, 0))
    checkFails(Status.Argument, "never set"): Kernel().launch(threads = 1)
    check not compiles(scale.launch(@[1'f32], 1, 1, threads = 1))
    check not compiles(scale.launch([1'f32, 2], 1, 1, blocks = 1))

  test "the types in C++ are checked, and view reinterprets":
    type
      Metres = distinct float32
      Pair = tuple[a, b: float32]
    var (doubles, found) = ([0.0], default(array[8, float]))
    checkFails(Status.Argument, "parameter 0 (float* x): takes float32, not float"):
      scale.launch(inOut(doubles), 1, 1, threads = 1)
    checkFails(Status.Argument, "not int32"): scale.launch(newBuffer[int32](1), 1, 1, threads = 1)
    checkFails(Status.Argument, "not Particle"): scale.launch(newBuffer[Particle](1), 1, 1, threads = 1)
    checkFails(Status.Argument, "is a pointer"): scale.launch([1'f32, 2], 1, 1, threads = 1)
    checkFails(Status.Argument, "int n): is out of range"): scale.launch(nil, 3_000_000_000, 1, threads = 1)
    checkFails(Status.Argument, "cannot take a float"): scale.launch(nil, Metres(1), 1, threads = 1)
    checkFails(Status.Argument, "int u): is out of range"):
      numbers.launch(output(found), true, 0, 0, 0, -1, 0, 0, 0, threads = 1)
    checkFails(Status.Argument, "flag): is out of range"):
      numbers.launch(output(found), 2, 0, 0, 0, 0, 0, 0, 0, threads = 1)
    doubles[0] = cast[float]([1'f32, 2])
    scale.launch(inOut(doubles).view(float32), 2, Metres(3), threads = 2)
    check cast[Pair](doubles[0]) == (3'f32, 6'f32)
    let pairs = [(a: 1'f32, b: 2'f32)].toBuffer
    scale.launch(pairs, 2, 2, threads = 2)
    scale.launch(pairs.view(array[2, Metres]), 1, 2, threads = 2)
    check pairs[0] == (4'f32, 4'f32)
    checkFails(Status.Argument, "holds float32, not int32"): discard program.variable("weights", int32)
    check not compiles(pairs == pairs)
    let x = scale.parameters[0]
    check (x.sourceName, x.isPointer, x.elementKind, x.elementBytes) == ("x", true, ElementKind.Float, 4)

  test "sizes and dynamic shared memory":
    var sizes: array[6, uint32]
    program.kernel("sizes").launch(output(sizes), threads = (2, 3), grid = dim3(4, 5, 6))
    check sizes == [2'u32, 3, 1, 4, 5, 6]
    let x = [1'i32, 2, 3].toBuffer
    program.kernel("reverse").launch(x, threads = 3, sharedBytes = x.bytes)
    check x.toSeq == @[3'i32, 2, 1]

  test "clusters, and more shared memory than a chip has":
    let (reverse, x) = (program.kernel("reverse"), [1'i32, 2, 3].toBuffer)
    reverse.launch(x, threads = 3, sharedBytes = 100_000)
    check x.toSeq == @[3'i32, 2, 1]
    var sizes: array[6, uint32]
    program.kernel("sizes").launch(output(sizes), threads = 1, grid = (4, 6), cluster = (2, 3))
    check sizes == [1'u32, 1, 1, 4, 6, 1]
    checkFails(Status.Argument, "multiple of the cluster's"): reverse.launch(x, threads = 3, cluster = 2)
    check reverse.clusterOccupancy(32, 4) > 0

  test "variables, and names as in C++":
    program.variable("weights", float32).copyFrom([1'f32, 2, 3, 4])
    var (x, y) = (repeat(10'f32, 4), [7'i32])
    program.kernel("weigh").launch(inOut(x), threads = 4)
    for name in ["shapes::square", "negate"]: program.kernel(name).launch(inOut(y), threads = 1)
    check x == @[10'f32, 20, 30, 40]
    check y == [-49'i32]
    checkFails(Status.NotFound, "scale"): discard program.kernel("scael")

  test "a kernel describes itself":
    check scale.parameters.mapIt((it.`type`, it.offset)) == @[("u64", 0), ("u32", 8), ("f32", 12)]
    check program.kernel("negate(int *)").info.sourceName == "negate"
    check scale.prepare(dim3 32).sharedBytes == 0
    check not scale.resources.specialized
    check scale.occupancy(32) > 0
    check program.info.kernelCount == program.kernelNames.len

proc note(flag: pointer) {.cdecl, stackTrace: off.} = cast[ptr bool](flag)[] = true

suite "devices":
  let device = defaultDevice()

  test "facts and limits":
    check device == openDevice(device.name)
    check device.name in deviceNames()
    check device.info.maxBlock[0] == 1024
    check device.freeBytes in 1 .. device.info.memoryBytes
    device.setLimit(Limit.Printf, 1 shl 20)
    check device.limit(Limit.Printf) == 1 shl 20
    check diagnose().anyIt(it.topic == "gpu")

  test "streams and events":
    let (first, second) = (newStream(independent = true), newStream(priority = -1, independent = true))
    let (start, finish, x) = (newEvent(), newEvent(), newBuffer[float32](2))
    var called = false
    start.record(first)
    x.fill(2, first)
    finish.record(first)
    second.after(finish)
    program.kernel("scale").launch(x, 2, 4, threads = 2, stream = second)
    second.call(note, addr called)
    second.wait
    check called and second.isDone and finish.isDone and device.stream.isDone
    check start.millisecondsUntil(finish) >= 0
    check x.toSeq == @[8'f32, 8]

  test "printf goes to a closure":
    var lines: seq[string]
    device.onPrint = proc (text: string) = lines.add text
    program.kernel("greet").launch(4, threads = 2)
    device.wait
    device.onPrint = nil
    check lines == @["hello 4\n", "hello 4\n"]

  test "a failed assertion is raised once":
    program.kernel("require_positive").launch(0, threads = 1)
    expect(KernelException): device.wait
    device.wait

  test "checked mode finds an index out of bounds":
    var x = [1'f32, 2]
    let kernel = jit(scalePairs, openDevice("cpu"), JitOptions(checked: true)).kernel("scale_pairs")
    checkFails(Status.Address, "scale_pairs"): kernel.launch(inOut(x), 2, 2, threads = 2)
