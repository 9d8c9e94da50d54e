import std/[posix, unittest]
import zl
import ./common

suite "memory":
  test "a pool reuses memory in its stream":
    let (pool, stream) = (newPool(limitBytes = 4096), newStream())
    proc addressOfNew(): pointer =
      let buffer = newBufferUninit[int32](pool, 256, stream)
      buffer.fill(7, stream)
      buffer.address
    check addressOfNew() == addressOfNew()
    check pool.usage == PoolUsage(reservedBytes: 1024, peakUsedBytes: 1024, peakReservedBytes: 1024)
    checkFails(Status.Memory, "pool"): discard newBufferUninit[int32](pool, 2000, stream)

  test "a pool's buffer may go during a capture, which keeps those that it uses":
    let (pool, stream, graph) = (newPool(), newStream(), newGraph())
    let total = [0'i32].toBuffer
    var (used, unused) = (newBufferUninit[int32](pool, 1, stream), newBufferUninit[int32](pool, 256, stream))
    graph.capture(stream):
      used.fill(7, stream)
      total.copyFrom(used, stream)
      reset used
      reset unused
    check pool.usage.usedBytes == 4
    graph.instantiate.replay(stream)
    check total.toSeq == @[7'i32]

  test "memory appears at two addresses, and through a descriptor":
    let page = defaultDevice().info.mappingGranularity
    let (addresses, memory) = (reserveAddresses(2 * page), newPhysical(page, exportable = true))
    let descriptor = memory.exportDescriptor
    addresses.map(0, memory)
    addresses.map(page, importPhysical(descriptor, page), Access.Read)
    check posix.close(descriptor) == 0
    addresses.buffer(int32, 2).copyFrom([4'i32, 5])
    check addresses.buffer(int32, 2, page).toSeq == @[4'i32, 5]
    checkFails(Status.Argument, "access to write"): addresses.buffer(int32, 2, page).fill(0)
    addresses.unmap(page, page)
    checkFails(Status.Argument, "nothing is mapped"): discard addresses.buffer(int32, 2, page).toSeq

  test "a process cannot open its own tickets, and a device is not its own peer":
    let (buffer, event) = (newBuffer[int32](4), newSharedEvent())
    checkFails(Status.Unsupported, "its own"): discard buffer[1 .. 2].share.open
    checkFails(Status.Unsupported, "its own"): discard event.share.open
    check not peerInfo(defaultDevice(), defaultDevice()).canAccess
    checkFails(Status.Unsupported, "not a peer"): discard newPeering(defaultDevice(), defaultDevice())

  test "a stream waits for a value that another writes":
    let (waiter, writer) = (newStream(independent = true), newStream(independent = true))
    let values = newBuffer[int32](2)
    waiter.afterValue(values[0 .. 0], Comparison.Equal, -1'i32)
    waiter.writeValue(values[1 .. 1], 9'i32)
    check not waiter.isDone
    writer.writeValue(values[0 .. 0], -1'i32)
    waiter.wait
    check values.toSeq == @[-1'i32, 9]

  test "a view of a peer's buffer outlives the buffer and the peering":
    if "hip:1" in deviceNames():
      proc viewOfNew(): Buffer[int32] =
        let peer = openDevice("hip:1")
        newPeering(defaultDevice(), peer).view([3'i32, 4].toBuffer(peer))
      let near = viewOfNew()
      check near.device == defaultDevice()
      check near.toSeq == @[3'i32, 4]
    else:
      skip()
