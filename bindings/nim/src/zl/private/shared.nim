## A counted reference to something of the C library's. It lives outside Nim's heap, so that it is freed at
## once under every memory manager, and threads may share it.

import std/atomics

type
  Release* = proc (address, context: pointer) {.nimcall, gcsafe, raises: [].}

  Cell = object
    count: Atomic[int]
    address, context: pointer
    release: Release

  Shared* = object
    cell: ptr Cell

proc malloc(size: csize_t): pointer {.importc, header: "<stdlib.h>".}
proc free(memory: pointer) {.importc, header: "<stdlib.h>".}

proc hold(cell: ptr Cell): ptr Cell =
  if cell != nil: discard cell.count.fetchAdd(1, moRelaxed)
  cell

# Under refc a thread's argument is copied this way, and `=copy` is not called.
proc `=deepCopy`(cell: ptr Cell): ptr Cell = hold(cell)

proc drop(cell: ptr Cell) =
  if cell != nil and cell.count.fetchSub(1, moAcquireRelease) == 1:
    cell.release(cell.address, cell.context)
    free(cell)

when NimMajor >= 2 and defined(gcDestructors):
  proc `=destroy`(shared: Shared) = drop(shared.cell)
else:
  proc `=destroy`(shared: var Shared) =
    drop(shared.cell)
    shared.cell = nil

proc `=copy`(to: var Shared; source: Shared) =
  let old = to.cell
  to.cell = hold(source.cell)
  drop(old)

proc share*(address: pointer; release: Release; context: pointer = nil): Shared =
  let cell = cast[ptr Cell](malloc(csize_t sizeof(Cell)))
  if cell == nil:
    release(address, context)
    raise newException(ResourceExhaustedError, "out of memory")
  cell.count.store(1, moRelaxed)
  (cell.address, cell.context, cell.release) = (address, context, release)
  result.cell = cell

template own*[T](handle: ptr T; freeHandle: untyped): Shared =
  share(handle, proc (address, context: pointer) {.nimcall.} = freeHandle(cast[ptr T](address)))

proc get*(shared: Shared; T: typedesc): ptr T =
  ## nil for a value that was never set, which the C API refuses.
  if shared.cell == nil: nil else: cast[ptr T](shared.cell.address)

proc borrow*(shared: Shared): pointer =
  ## An uncounted reference, for C to hold. The next two count one.
  shared.cell

proc retainBorrowed*(borrowed: pointer) = discard hold(cast[ptr Cell](borrowed))
proc releaseBorrowed*(borrowed: pointer) = drop(cast[ptr Cell](borrowed))
