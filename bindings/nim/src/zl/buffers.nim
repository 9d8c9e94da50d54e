## Typed memory that kernels can use. A copy or a fill with no `stream` waits, and one with a stream is only
## queued.

import std/typetraits
import ./devices, ./errors, ./raw, ./streams, ./private/[calls, captures, shared]

type
  MemoryKind* {.pure.} = enum
    Device  ## The host can touch it only on the cpu device.
    Pinned  ## Host memory that kernels can use too, and that is copied fastest.
    Managed ## For both the host and kernels.

  Buffer*[T] = object ## A copy of it, or a slice, shares its memory. A kernel gets it as a pointer.
    owner: Shared
    device: devices.Device
    address, hostAddress: uint
    len: int

proc len*(buffer: Buffer): int = buffer.len
proc device*(buffer: Buffer): lent devices.Device = buffer.device
proc bytes*[T](buffer: Buffer[T]): int = buffer.len * sizeof(T)

proc `==`*(a, b: Buffer): bool {.error: "compare the elements with toSeq, or the memory with address".}

proc address*(buffer: Buffer): pointer =
  ## The address that kernels use.
  cast[pointer](buffer.address)

proc bufferAt*[T](_: typedesc[T]; device: devices.Device; address: pointer; len: int;
                  owner = Shared()): Buffer[T] =
  ## Borrows another library's device memory, which must outlive the result.
  when not supportsCopyMem(T): {.error: "a kernel cannot read " & $T & ": it holds references".}
  discard byteCount(T, len)
  result = Buffer[T](owner: owner, device: device, address: cast[uint](address), len: len)
  if device.info.kind == DeviceKind.Cpu: result.hostAddress = result.address

proc deallocate(address, context: pointer) = discard zl_memory_free(address, nil)

proc allocate(device: devices.Device; kind: MemoryKind; bytes: int): (pointer, Shared) =
  attempt zl_memory_allocate(device.handle, ZlMemoryKind(ord kind), csize_t(bytes), addr result[0])
  result[1] = share(result[0], deallocate)

proc newBufferUninit*[T](len: int; device = defaultDevice(); kind = MemoryKind.Device): Buffer[T] =
  let (address, owner) = allocate(device, kind, byteCount(T, len))
  result = T.bufferAt(device, address, len, owner)
  if kind != MemoryKind.Device: result.hostAddress = result.address

proc transfer(device: devices.Device; stream: Stream; to, source: pointer; bytes: int) =
  if stream.handle == nil: attempt zl_memory_copy(device.handle, to, source, csize_t(bytes))
  else: attempt zl_stream_copy(stream.handle, to, source, csize_t(bytes))

proc requireLen(expected, found: int) =
  if expected != found: fail(Status.Argument, "cannot copy " & $found & " elements to " & $expected)

proc copyFrom*[T](buffer: Buffer[T]; source: openArray[T]; stream = Stream()) =
  requireLen(buffer.len, source.len)
  refuseInCapture(stream.handle)
  transfer(buffer.device, stream, cast[pointer](buffer.address), source.start, buffer.bytes)

proc copyFrom*[T](buffer, source: Buffer[T]; stream = Stream()) =
  ## The two must not overlap.
  requireLen(buffer.len, source.len)
  if buffer.device != source.device:
    fail(Status.Argument, "the buffers are on two devices: copy through toSeq")
  transfer(buffer.device, stream, cast[pointer](buffer.address), cast[pointer](source.address), buffer.bytes)
  keepInCapture(stream.handle, buffer.owner.borrow)
  keepInCapture(stream.handle, source.owner.borrow)

proc copyTo*[T](buffer: Buffer[T]; to: var openArray[T]; stream = Stream()) =
  requireLen(to.len, buffer.len)
  refuseInCapture(stream.handle)
  transfer(buffer.device, stream, to.start, cast[pointer](buffer.address), buffer.bytes)

proc toBuffer*[T](values: openArray[T]; device = defaultDevice(); kind = MemoryKind.Device): Buffer[T] =
  result = newBufferUninit[T](values.len, device, kind)
  result.copyFrom(values)

proc toSeq*[T](buffer: Buffer[T]): seq[T] =
  result = newSeq[T](buffer.len)
  buffer.copyTo(result)

proc pattern[T](value: T): tuple[bits: uint32, width: int] =
  ## The 1, 2 or 4 bytes that the value repeats, or a width of 0.
  let item = copyBytes(unsafeAddr value, sizeof(T))
  for width in [1, 2, 4]:
    if width <= alignof(T) and item[width .. ^1] == item[0 ..< item.len - width]:
      copyMem(addr result.bits, unsafeAddr item[0], width)
      return (result.bits, width)

proc fill*[T](buffer: Buffer[T]; value: T; stream = Stream()) =
  let (bits, width) = pattern(value)
  let (to, bytes) = (cast[pointer](buffer.address), csize_t(buffer.bytes))
  if width == 0:
    var values = newSeq[T](buffer.len)
    for item in values.mitems: item = value
    buffer.copyFrom(values, stream)
  elif stream.handle == nil: attempt zl_memory_fill(buffer.device.handle, to, bits, csize_t(width), bytes)
  else: attempt zl_stream_fill(stream.handle, to, bits, csize_t(width), bytes)
  keepInCapture(stream.handle, buffer.owner.borrow)

proc `[]`*[T; A, B: Ordinal](buffer: Buffer[T]; part: HSlice[A, B]): Buffer[T] =
  ## A view of the same memory.
  let first = when A is BackwardsIndex: buffer.len - int(part.a) else: int(part.a)
  let last = when B is BackwardsIndex: buffer.len - int(part.b) else: int(part.b)
  if first < 0 or last >= buffer.len or last < first - 1:
    fail(Status.Argument, $(first .. last) & " is outside a buffer of " & $buffer.len & " elements")
  result = buffer
  result.len = last - first + 1
  result.address += uint(first * sizeof(T))
  if result.hostAddress != 0: result.hostAddress += uint(first * sizeof(T))

proc `[]`*[T](buffer: Buffer[T]; index: int): T =
  ## Waits, and copies one element.
  buffer[index .. index].toSeq[0]

proc `[]=`*[T](buffer: Buffer[T]; index: int; value: T) = buffer[index .. index].copyFrom([value])

proc view*[T, U](buffer: Buffer[T]; _: typedesc[U]): Buffer[U] =
  ## Reads the same bytes as another type.
  if buffer.bytes mod sizeof(U) != 0: fail(Status.Argument, $buffer.bytes & " bytes do not divide into " & $U)
  result = U.bufferAt(buffer.device, cast[pointer](buffer.address), buffer.bytes div sizeof(U), buffer.owner)
  result.hostAddress = buffer.hostAddress

proc newBuffer*[T](len: int; device = defaultDevice(); kind = MemoryKind.Device): Buffer[T] =
  ## Cleared, as a new seq is.
  result = newBufferUninit[T](len, device, kind)
  result.view(uint8).fill(0)

proc hostData*[T](buffer: Buffer[T]): ptr UncheckedArray[T] =
  ## The same memory for the host, while the buffer lives. On a GPU it must be pinned, managed or registered.
  if buffer.hostAddress == 0 and buffer.len > 0:
    fail(Status.Argument, "the host cannot touch a GPU's own memory")
  cast[ptr UncheckedArray[T]](buffer.hostAddress)

proc unregister(host, device: pointer) =
  discard zl_memory_unregister(cast[ptr ZlDevice](device), host, nil)

proc register*[T](host: var openArray[T]; device = defaultDevice()): Buffer[T] =
  ## Lets kernels work on the host's own memory, which must stay in place while the result lives.
  var address: pointer
  attempt zl_memory_register(device.handle, host.start, csize_t(host.len * sizeof(T)), addr address)
  result = T.bufferAt(device, address, host.len, share(host.start, unregister, device.handle))
  result.hostAddress = cast[uint](host.start)

proc isKnownMemory*(address: pointer): bool =
  ## Whether the address lies in memory that zl allocated or registered, and has not yet freed.
  var info = sized ZlMemoryInfo
  zl_memory_find(address, addr info)

type Rows*[T] = object ## `count` rows of `width` elements, whose starts are `pitch` elements apart.
  buffer: Buffer[T]
  width, count, pitch: int

proc rows*[T](buffer: Buffer[T]; width, count, pitch: int): Rows[T] =
  ## A rectangle that starts at the buffer's first element.
  if width < 1 or count < 1 or pitch < width or width > buffer.len or
      count - 1 > (buffer.len - width) div pitch:
    fail(Status.Argument, "the rows do not fit a buffer of " & $buffer.len & " elements")
  Rows[T](buffer: buffer, width: width, count: count, pitch: pitch)

proc transfer[T](rows: Rows[T]; stream: Stream; to: pointer; toPitch: int; source: pointer;
                 sourcePitch: int) =
  let (toPitch, sourcePitch) = (csize_t(toPitch * sizeof(T)), csize_t(sourcePitch * sizeof(T)))
  let device = rows.buffer.device.handle
  let (width, count) = (csize_t(rows.width * sizeof(T)), csize_t(rows.count))
  if stream.handle == nil: attempt zl_memory_copy_2d(device, to, toPitch, source, sourcePitch, width, count)
  else: attempt zl_stream_copy_2d(stream.handle, to, toPitch, source, sourcePitch, width, count)

proc copyFrom*[T](rows: Rows[T]; source: openArray[T]; stream = Stream()) =
  requireLen(rows.width * rows.count, source.len)
  refuseInCapture(stream.handle)
  rows.transfer(stream, cast[pointer](rows.buffer.address), rows.pitch, source.start, rows.width)

proc copyTo*[T](rows: Rows[T]; to: var openArray[T]; stream = Stream()) =
  requireLen(to.len, rows.width * rows.count)
  refuseInCapture(stream.handle)
  rows.transfer(stream, to.start, rows.width, cast[pointer](rows.buffer.address), rows.pitch)

proc fill*[T](rows: Rows[T]; value: T; stream = Stream()) =
  let (bits, width) = pattern(value)
  let (device, to) = (rows.buffer.device.handle, cast[pointer](rows.buffer.address))
  let (pitch, rowBytes) = (csize_t(rows.pitch * sizeof(T)), csize_t(rows.width * sizeof(T)))
  let count = csize_t rows.count
  if width == 0:
    for row in 0 ..< rows.count:
      rows.buffer[row * rows.pitch ..< row * rows.pitch + rows.width].fill(value, stream)
  elif stream.handle == nil:
    attempt zl_memory_fill_2d(device, to, pitch, bits, csize_t(width), rowBytes, count)
  else:
    attempt zl_stream_fill_2d(stream.handle, to, pitch, bits, csize_t(width), rowBytes, count)
    keepInCapture(stream.handle, rows.buffer.owner.borrow)
