## Failures, as exceptions.

import ./raw

type
  Status* {.pure.} = enum
    ## The statuses of the C API, with the same numbers.
    Unknown, Argument, Memory, Io, Ptx, Unsupported, Limit, NotFound, Compile, Code, Target, NoDevice, Device,
    Assert, Trap, Address, Interrupted

  ZlException* = object of CatchableError
    ## `msg` says where, what, and what to do. The other fields give its parts.
    status*: Status
    message*, hint*, file*, sourceLine*: string
    line*, column*: int

  KernelException* = object of ZlException
    ## A kernel failed as it ran. The next wait raises this, once, and the device stays usable.

proc toException*(error: ptr ZlError): ref ZlException =
  ## Copies an error of the C API, which stays the caller's.
  let number = zl_error_status(error)
  let status = if number <= ord(Status.high): Status(number) else: Status.Unknown
  result = if status in Status.Assert .. Status.Address: (ref KernelException)() else: (ref ZlException)()
  result.status = status
  result.msg = $zl_error_text(error)
  result.message = $zl_error_message(error)
  result.hint = $zl_error_hint(error)
  result.file = $zl_error_file(error)
  result.sourceLine = $zl_error_source_line(error)
  result.line = int zl_error_line(error)
  result.column = int zl_error_column(error)
