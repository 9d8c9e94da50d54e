import std/[sequtils, unittest]
import zl
import ./common

suite "buffers":
  test "they start cleared, and copy both ways":
    check newBuffer[int16](3).toSeq == @[0'i16, 0, 0]
    check newBuffer[float](0).toSeq.len == 0
    for kind in MemoryKind:
      check [(1, 2.5), (3, 4.5)].toBuffer(kind = kind).toSeq == @[(1, 2.5), (3, 4.5)]

  test "slices share memory":
    let buffer = toSeq(0 .. 5).toBuffer
    buffer[1 .. 2].fill(-1)
    buffer[^2 .. ^1].fill(0x0105)
    buffer[0 .. 0].copyFrom(buffer[3 .. 3])
    buffer[3] = 9
    check buffer.toSeq == @[3, -1, -1, 9, 0x0105, 0x0105]
    check buffer.view(uint8)[32] == 5

  test "rectangles":
    let (buffer, stream) = (newBuffer[int64](9), newStream())
    buffer.rows(width = 1, count = 3, pitch = 3).fill(-1)
    buffer[1 .. ^1].rows(width = 2, count = 2, pitch = 3).fill(7, stream)
    buffer[4 .. ^1].rows(width = 2, count = 2, pitch = 3).copyFrom([1'i64, 2, 3, 4], stream)
    check buffer.toSeq == @[-1'i64, 7, 7, -1, 1, 2, -1, 3, 4]
    var column: array[3, int64]
    buffer[1 .. ^1].rows(width = 1, count = 3, pitch = 3).copyTo(column)
    check column == [7'i64, 1, 3]

  test "what does not fit is refused":
    let buffer = newBuffer[int32](4)
    checkFails(Status.Argument, "outside a buffer of 4"): discard buffer[4]
    checkFails(Status.Argument, "cannot copy 1 elements to 4"): buffer.copyFrom([1'i32])
    checkFails(Status.Argument, "do not fit"): discard buffer.rows(width = 2, count = 2, pitch = 3)
    checkFails(Status.Argument, "length -1"): discard newBuffer[int32](-1)
    checkFails(Status.Memory, $(1 shl 60)): discard newBuffer[uint8](1 shl 60)
    check not compiles(newBuffer[string](1))

  test "the host shares pinned and registered memory":
    var host = @[1'f32, 2]
    let (pinned, registered) = (host.toBuffer(kind = MemoryKind.Pinned), host.register)
    for buffer in [pinned, registered]: program.kernel("scale").launch(buffer, 2, 3, threads = 2)
    defaultDevice().wait
    check pinned[1 .. 1].hostData[0] == 6
    check host == @[3'f32, 6]

suite "destructors":
  proc slice(address: var pointer): Buffer[int] =
    let whole = [1, 2, 3].toBuffer
    address = whole.address
    whole[1 .. 2]

  proc useSlice(): pointer =
    let part = slice(result)
    check isKnownMemory(result)
    check part.toSeq == @[2, 3]

  test "memory goes with its last user":
    check not isKnownMemory(useSlice())

  proc counter(address: var pointer): Kernel =
    let program = jit(compilation)
    address = program.variable("counter", int32).address
    program.kernel("count")

  proc useKernel(): pointer =
    let kernel = counter(result)
    kernel.launch(threads = 1)
    check isKnownMemory(result)

  test "a program goes with its last kernel":
    check not isKnownMemory(useKernel())

  proc raiseWithBuffer(address: var pointer) =
    let buffer = newBuffer[int](1)
    address = buffer.address
    discard buffer[1]

  test "an exception frees too":
    var address: pointer
    checkFails(Status.Argument, "outside"): raiseWithBuffer(address)
    check not isKnownMemory(address)

  proc throughSeq(): seq[int] = # Not at the top level, where refc of Nim 1.6 would collect the seq.
    var buffers: seq[Buffer[int]]
    for number in 0 ..< 40: buffers.add [number].toBuffer
    var copy = buffers
    buffers.setLen 0
    GC_fullCollect()
    copy.mapIt(it[0])

  test "handles live in a seq":
    check throughSeq() == toSeq(0 ..< 40)

  test "threads share a handle":
    proc work(buffer: Buffer[int]) {.thread.} =
      for round in 1 .. 1000: doAssert buffer[0 .. 0].len == 1
      buffer.fill(5)
    let buffer = newBuffer[int](4)
    var threads: array[4, Thread[Buffer[int]]]
    for index, thread in threads.mpairs: createThread(thread, work, buffer[index .. index])
    joinThreads threads
    check buffer.toSeq == @[5, 5, 5, 5]
