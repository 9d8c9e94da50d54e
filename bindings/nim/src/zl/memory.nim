## Pools, virtual memory, sharing with other processes and GPUs, and values that order streams.

import ./buffers, ./devices, ./errors, ./raw, ./streams, ./private/[calls, shared]

type
  Pool* = object ## Makes buffers whose end waits for nothing.
    owner: Shared
    device: devices.Device

  PoolUsage* = object
    usedBytes*, reservedBytes*, peakUsedBytes*, peakReservedBytes*: int

  Physical* = object ## Device memory that has no address until it is mapped, and lives on while it is.
    owner: Shared
    device: devices.Device
    bytes: int

  AddressRange* = object ## Reserved addresses. They are unmapped and freed with the last copy or buffer.
    owner: Shared
    device: devices.Device
    bytes: int

  Access* {.pure.} = enum
    None, Read, Write

  SharedBuffer*[T] = object ## Names a buffer of another process. It is plain bytes, to send in any way.
    ticket: ZlTicket
    offset, len: int

  SharedEvent* = object ## The same for an event.
    ticket: ZlTicket

  Peering* = object ## While it lives, a device's kernels may use a peer's memory.
    owner: Shared
    device, peer: devices.Device

  PeerInfo* = object
    canAccess*, nativeAtomics*: bool
    rank*: int

  Comparison* {.pure.} = enum
    AtLeast, Equal, And, Nor

proc orOwn(stream: Stream; device: devices.Device): Stream =
  if stream.handle == nil: device.stream else: stream

# ---- Pools

proc handle*(pool: Pool): ptr ZlMemoryPool = pool.owner.get(ZlMemoryPool)

proc newPool*(device = defaultDevice(); limitBytes = 0; keepBytes = 0): Pool =
  ## Above `keepBytes`, a wait for the device frees the memory of buffers that are gone.
  var (options, made) = (sized ZlMemoryPoolOptions, (ptr ZlMemoryPool)(nil))
  options.limit_bytes = limitBytes.fit(uint64, "limitBytes")
  options.keep_bytes = keepBytes.fit(uint64, "keepBytes")
  attempt zl_memory_pool_create(device.handle, addr options, addr made)
  Pool(owner: own(made, zl_memory_pool_free), device: device)

proc releaseInStream(address, context: pointer) =
  let stream = cast[ptr Stream](context)
  discard zl_memory_pool_release(address, stream[].handle, nil)
  `=destroy`(stream[])
  deallocShared(stream)

proc newBufferUninit*[T](pool: Pool; len: int; stream = Stream()): Buffer[T] =
  ## A buffer for that stream's work. When it goes, the stream's later buffers may get its memory at once, so
  ## the stream must by then follow any other that used it.
  let queue = stream.orOwn(pool.device)
  var address: pointer
  attempt zl_memory_pool_allocate(pool.handle, queue.handle, csize_t byteCount(T, len), addr address)
  let kept = createShared(Stream)
  kept[] = queue
  T.bufferAt(pool.device, address, len, share(address, releaseInStream, kept))

proc trim*(pool: Pool; keepBytes = 0) =
  attempt zl_memory_pool_trim(pool.handle, keepBytes.fit(uint64, "keepBytes"))

proc usage*(pool: Pool): PoolUsage =
  var found = sized ZlMemoryPoolUsage
  attempt zl_memory_pool_measure(pool.handle, addr found)
  PoolUsage.describe(found)

proc resetPeaks*(pool: Pool) = zl_memory_pool_reset_peaks(pool.handle, true, true)

# ---- Virtual memory. Sizes and offsets are multiples of the device's `mappingGranularity`.

proc handle*(memory: Physical): ptr ZlPhysical = memory.owner.get(ZlPhysical)

proc newPhysical*(bytes: int; device = defaultDevice(); exportable = false): Physical =
  var (options, made) = (sized ZlPhysicalOptions, (ptr ZlPhysical)(nil))
  options.exportable = exportable
  attempt zl_physical_create(device.handle, bytes.fit(csize_t, "bytes"), addr options, addr made)
  Physical(owner: own(made, zl_physical_free), device: device, bytes: bytes)

proc exportDescriptor*(memory: Physical): cint =
  ## A new file descriptor, which is yours to close.
  attempt zl_physical_export(memory.handle, addr result)

proc importPhysical*(descriptor: cint; bytes: int; device = defaultDevice()): Physical =
  var made: ptr ZlPhysical
  attempt zl_physical_import(device.handle, descriptor, addr made)
  Physical(owner: own(made, zl_physical_free), device: device, bytes: bytes)

proc freeRange(start, size: pointer) =
  discard zl_memory_unmap(start, cast[csize_t](size), nil)
  discard zl_address_free(start, cast[csize_t](size), nil)

proc reserveAddresses*(bytes: int; device = defaultDevice(); alignment = 0): AddressRange =
  var start: pointer
  attempt zl_address_reserve(device.handle, bytes.fit(csize_t, "bytes"), alignment.fit(csize_t, "alignment"),
                             nil, addr start)
  AddressRange(owner: share(start, freeRange, cast[pointer](bytes)), device: device, bytes: bytes)

proc locate(addresses: AddressRange; offset, bytes: int): pointer =
  if offset < 0 or bytes < 0 or bytes > addresses.bytes - offset:
    fail(Status.Argument,
         $bytes & " bytes at offset " & $offset & " are outside a range of " & $addresses.bytes)
  cast[pointer](cast[uint](addresses.owner.get(byte)) + uint(offset))

proc setAccess*(addresses: AddressRange; offset, bytes: int; access: Access; device: devices.Device) =
  ## For whole mappings, and their own device or a peer.
  attempt zl_memory_set_access(addresses.locate(offset, bytes), csize_t(bytes), device.handle,
                               ZlAccess(ord access))

proc map*(addresses: AddressRange; offset: int; memory: Physical; access = Access.Write) =
  ## Maps all of the memory, and gives its own device that access.
  attempt zl_memory_map(addresses.locate(offset, memory.bytes), csize_t(memory.bytes), memory.handle)
  addresses.setAccess(offset, memory.bytes, access, memory.device)

proc unmap*(addresses: AddressRange; offset, bytes: int) =
  ## Removes whole mappings, after the device's work.
  attempt zl_memory_unmap(addresses.locate(offset, bytes), csize_t(bytes))

proc buffer*[T](addresses: AddressRange; _: typedesc[T]; len: int; offset = 0): Buffer[T] =
  ## A view, which may span mappings.
  T.bufferAt(addresses.device, addresses.locate(offset, byteCount(T, len)), len, addresses.owner)

# ---- Other processes

proc allocationAt(address: pointer): ZlMemoryInfo =
  result = sized ZlMemoryInfo
  discard zl_memory_find(address, addr result)

proc share*[T](buffer: Buffer[T]): SharedBuffer[T] =
  ## Lets other processes of this user open the whole allocation, for as long as it lives here.
  attempt zl_memory_share(buffer.address, addr result.ticket)
  result.offset = cast[int](buffer.address) - cast[int](allocationAt(buffer.address).start)
  result.len = buffer.len

proc closeMemory(start, context: pointer) = discard zl_memory_close(start, nil)

proc open*[T](named: SharedBuffer[T]; device = defaultDevice()): Buffer[T] =
  var start: pointer
  attempt zl_memory_open(device.handle, unsafeAddr named.ticket, addr start)
  let owner = share(start, closeMemory)
  if named.offset < 0 or byteCount(T, named.len) > int(allocationAt(start).bytes) - named.offset:
    fail(Status.Argument, "the buffer does not fit the memory that its ticket names")
  T.bufferAt(device, cast[pointer](cast[int](start) + named.offset), named.len, owner)

proc newSharedEvent*(device = defaultDevice()): Event =
  ## An untimed event that other processes can open, and record too.
  var made: ptr ZlEvent
  attempt zl_event_create_shared(device.handle, addr made)
  adoptEvent(made)

proc share*(event: Event): SharedEvent =
  attempt zl_event_share(event.handle, addr result.ticket)

proc open*(named: SharedEvent; device = defaultDevice()): Event =
  var made: ptr ZlEvent
  attempt zl_event_open(device.handle, unsafeAddr named.ticket, addr made)
  adoptEvent(made)

# ---- Peers

proc peerInfo*(device, peer: devices.Device): PeerInfo =
  var found = sized ZlPeerInfo
  attempt zl_peer_query(device.handle, peer.handle, addr found)
  PeerInfo.describe(found)

proc newPeering*(device, peer: devices.Device): Peering =
  var made: ptr ZlPeering
  attempt zl_peering_create(device.handle, peer.handle, addr made)
  Peering(owner: own(made, zl_peering_free), device: device, peer: peer)

proc releaseView(address, context: pointer) =
  let kept = cast[ptr (Peering, Buffer[byte])](context)
  zl_device_drain(kept[0].device.handle)
  `=destroy`(kept[])
  deallocShared(kept)

proc view*[T](peering: Peering; buffer: Buffer[T]): Buffer[T] =
  ## The peer's buffer as one for the device's kernels. It keeps the access and the memory alive.
  if buffer.device != peering.peer: fail(Status.Argument, "the buffer is not on the peer")
  let kept = createShared((Peering, Buffer[byte]))
  kept[] = (peering, buffer.view(byte))
  T.bufferAt(peering.device, buffer.address, buffer.len, share(buffer.address, releaseView, kept))

# ---- Values

proc queueStep[T](stream: Stream; place: Buffer[T]; value: T; waits: bool; comparison: Comparison) =
  if place.len != 1: fail(Status.Argument, "a value's place has one element, not " & $place.len)
  var step = ZlValueStep(address: place.address, bytes: csize_t sizeof(T), waits: waits,
                         comparison: ZlComparison(ord comparison))
  copyMem(addr step.value, unsafeAddr value, sizeof(T))
  let queue = stream.orOwn(place.device)
  attempt zl_stream_values(queue.handle, addr step, 1)

proc writeValue*[T: int32 | uint32 | int64 | uint64](stream: Stream; place: Buffer[T]; value: T) =
  ## Queues a write to a buffer of one element, after the stream's earlier work.
  stream.queueStep(place, value, false, Comparison.AtLeast)

proc afterValue*[T: int32 | uint32 | int64 | uint64](stream: Stream; place: Buffer[T]; comparison: Comparison;
                                                     value: T) =
  ## Holds back the stream's later work until the buffer's one element compares so with the value.
  stream.queueStep(place, value, true, comparison)
