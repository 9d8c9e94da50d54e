## Streams, events and timing.

import ./devices, ./raw, ./private/[calls, shared]

type
  Stream* = object ## A queue of work that runs in order. `Stream()` stands for the device's own.
    owner: Shared

  Event* = object ## A point in a stream, to wait for or to time. Until it is recorded, it counts as reached.
    owner: Shared

proc handle*(stream: Stream): ptr ZlStream = stream.owner.get(ZlStream)
proc handle*(event: Event): ptr ZlEvent = event.owner.get(ZlEvent)

proc newStream*(device = defaultDevice(); priority = 0; independent = false): Stream =
  ## A lower `priority` is more urgent. Its work and that of the device's own stream run in the order queued,
  ## unless it is `independent`.
  var (options, made) = (sized ZlStreamOptions, (ptr ZlStream)(nil))
  options.priority = priority.fit(int32, "priority")
  options.independent = independent
  attempt zl_stream_create(device.handle, addr options, addr made)
  Stream(owner: own(made, zl_stream_free))

proc stream*(device: Device): Stream =
  ## The device's own stream.
  var again: ptr ZlDevice # The stream is only lent, so it holds its device open.
  attempt zl_device_open(cText(device.name), addr again)
  let release = proc (address, context: pointer) {.nimcall.} = zl_device_free(cast[ptr ZlDevice](context))
  Stream(owner: share(zl_device_stream(again), release, again))

proc wrapStream*(device: Device; native: pointer): Stream =
  ## Uses another library's hipStream_t or CUstream, which must outlive the result.
  var made: ptr ZlStream
  attempt zl_stream_wrap(device.handle, native, addr made)
  Stream(owner: own(made, zl_stream_free))

proc native*(stream: Stream): pointer = zl_stream_native(stream.handle)

proc wait*(stream: Stream) =
  attempt zl_stream_wait(stream.handle)

proc isDone*(stream: Stream): bool =
  attempt zl_stream_is_done(stream.handle, addr result)

proc after*(stream: Stream; event: Event) =
  ## Holds back the stream's later work until the event has been reached.
  attempt zl_stream_after(stream.handle, event.handle)

proc call*(stream: Stream; function: ZlHostFunction; user: pointer = nil) =
  ## Queues a function, which runs on a thread of zl's, holds up the stream, and must not call zl.
  attempt zl_stream_call(stream.handle, function, user)

proc adoptEvent*(handle: ptr ZlEvent): Event =
  ## Takes over an event that the C API made.
  Event(owner: own(handle, zl_event_free))

proc newEvent*(device = defaultDevice(); untimed = false): Event =
  var (options, made) = (sized ZlEventOptions, (ptr ZlEvent)(nil))
  options.untimed = untimed
  attempt zl_event_create(device.handle, addr options, addr made)
  adoptEvent(made)

proc record*(event: Event; stream = Stream()) =
  ## Marks the present end of the stream.
  attempt zl_event_record(event.handle, stream.handle)

proc wait*(event: Event) =
  attempt zl_event_wait(event.handle)

proc isDone*(event: Event): bool =
  attempt zl_event_is_done(event.handle, addr result)

proc millisecondsUntil*(start, finish: Event): float =
  ## Waits for both events, and gives the device's time between them.
  attempt zl_event_elapsed(start.handle, finish.handle, addr result)
