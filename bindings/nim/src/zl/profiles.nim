## Where the time goes: profiles of the whole process, and timers for one stream.

import ./raw, ./streams, ./private/[calls, shared]

type
  Profile* = object ## What all threads compile, copy and launch between its start and its stop.
    owner: Shared

  Activity* {.pure.} = enum
    Unknown = -1, Kernel, Copy, Compile, Call

  ProfileRow* = object ## The sum of all calls of one name on one device.
    activity*: Activity
    name*, device*: string
    calls*: int
    milliseconds*: float
    bytes*: int       ## That the copies or fills wrote.
    occupancy*: float ## From 0 to 1. It is 0 on the CPU, as `registers` is.
    registers*: int
    isScheduled*: bool

  Timer* = object ## Times a stream's work by the device's clock, and leaves out compiling.
    owner: Shared
    stream: Stream

proc handle*(profile: Profile): ptr ZlProfile = profile.owner.get(ZlProfile)
proc handle*(timer: Timer): ptr ZlTimer = timer.owner.get(ZlTimer)

proc startProfile*(): Profile =
  var made: ptr ZlProfile
  attempt zl_profile_start(addr made)
  Profile(owner: own(made, zl_profile_free))

proc stop*(profile: Profile) =
  ## Waits for the work that it holds.
  attempt zl_profile_stop(profile.handle)

template profiled*(body: untyped): Profile =
  ## Profiles the statements, and waits for their work.
  block:
    let running = startProfile()
    body
    running.stop()
    running

proc rows*(profile: Profile): seq[ProfileRow] =
  ## Kernels, copies, compilations and then host functions, each from the longest. None until it is stopped.
  while (let row = zl_profile_row_at(profile.handle, csize_t(result.len)); row != nil):
    result.add ProfileRow.describe(row[])

proc `$`*(profile: Profile): string =
  ## The rows as a table.
  var text: ptr ZlBytes
  attempt zl_profile_table(profile.handle, addr text)
  take text

proc trace*(profile: Profile): string =
  ## Each call, as JSON in Chrome's trace format.
  var json: ptr ZlBytes
  attempt zl_profile_trace(profile.handle, addr json)
  take json

proc startTimer*(stream: Stream): Timer =
  ## For the device's own stream, pass `device.stream`.
  var made: ptr ZlTimer
  attempt zl_timer_start(stream.handle, addr made)
  Timer(owner: own(made, zl_timer_free), stream: stream)

proc stop*(timer: Timer) =
  attempt zl_timer_stop(timer.handle)

proc milliseconds*(timer: Timer): float =
  ## Waits for the work. The timer must be stopped.
  attempt zl_timer_elapsed(timer.handle, addr result)
