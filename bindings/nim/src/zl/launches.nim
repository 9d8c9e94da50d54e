## The `launch` macro, which turns Nim's values into a kernel's arguments.

import std/[macros, typetraits]
import ./buffers, ./devices, ./errors, ./programs, ./raw, ./sizes, ./streams, ./private/calls

type HostArray* = object ## An array that is copied for one launch, which therefore waits.
  argument: ZlArg

proc hostArray[T](items: openArray[T]; kind: ZlArgKind): HostArray =
  when not supportsCopyMem(T): {.error: "a kernel cannot read " & $T & ": it holds references".}
  HostArray(argument: ZlArg(data: items.start, size: csize_t(items.len * sizeof(T)), kind: kind))

proc input*[T](items: openArray[T]): HostArray =
  ## The kernel gets a copy of the items.
  hostArray(items, ZL_ARG_IN)

proc output*[T](items: var openArray[T]): HostArray =
  ## The kernel gets zeroed memory, which is then copied to the items.
  hostArray(items, ZL_ARG_OUT)

proc inOut*[T](items: var openArray[T]): HostArray = hostArray(items, ZL_ARG_INOUT)

proc refuse(kernel: Kernel; index: int; reason: string) {.noreturn.} =
  let parameter = kernel.parameters[index]
  let spelling = if parameter.isArray: $parameter.bytes & " bytes" else: "." & parameter.`type`
  fail(Status.Argument,
       kernel.info.name & ": parameter " & $index & " (" & spelling & " " & parameter.name & "): " & reason)

proc requireCount(kernel: Kernel; count: int) =
  let wanted = int zl_kernel_describe(kernel.handle).parameter_count
  if count < wanted: kernel.refuse(count, "is missing")
  if count > wanted: fail(Status.Argument, kernel.info.name & " takes " & $wanted & " arguments, not " & $count)

proc scalarShape(kernel: Kernel; index: int): tuple[class: char, bytes: int] =
  ## The first letter of the parameter's type, or a space for a struct.
  let parameter = zl_kernel_parameter(kernel.handle, csize_t index)
  (class: if parameter.is_array or parameter.bytes > 8: ' ' else: parameter.`type`[0], bytes: int parameter.bytes)

proc byValue(data: pointer; bytes: int): ZlArg = ZlArg(data: data, size: csize_t bytes, kind: ZL_ARG_VALUE)

proc fromFloat(kernel: Kernel; index: int; value: float64; slot: var uint64): ZlArg =
  let (class, bytes) = kernel.scalarShape(index)
  if class notin {'f', 'b'} or bytes < 4: kernel.refuse(index, "cannot take a float")
  if bytes == 4 and abs(value) != Inf and abs(float32 value) == Inf:
    kernel.refuse(index, $value & " is out of range")
  slot = if bytes == 4: uint64 cast[uint32](float32 value) else: cast[uint64](value)
  byValue(addr slot, bytes)

proc fromInteger[T: int64 | uint64](kernel: Kernel; index: int; value: T; slot: var uint64): ZlArg =
  ## PTX gives int and unsigned the same type, so both ranges fit.
  let (class, bytes) = kernel.scalarShape(index)
  if class == 'f': return kernel.fromFloat(index, float64 value, slot)
  if class == ' ': kernel.refuse(index, "cannot take an integer")
  slot = cast[uint64](value)
  let signedMax = uint64.high shr (65 - 8 * bytes)
  let fits =
    if value < 0: not slot <= signedMax
    else: slot <= (if class == 's': signedMax else: 2 * signedMax + 1)
  if not fits: kernel.refuse(index, $value & " is out of range")
  byValue(addr slot, bytes)

proc requirePointer(kernel: Kernel; index: int) =
  let (class, bytes) = kernel.scalarShape(index)
  if class notin {'u', 'b'} or bytes != 8: kernel.refuse(index, "is not a pointer")

proc toArgument[T](kernel: Kernel; index: int; value: var T; slot: var uint64): ZlArg =
  when T is SomeFloat: kernel.fromFloat(index, float64 value, slot)
  elif T is SomeUnsignedInt: kernel.fromInteger(index, uint64 value, slot)
  elif T is SomeSignedInt | bool | char | enum: kernel.fromInteger(index, int64 ord(value), slot)
  elif T is HostArray:
    kernel.requirePointer(index)
    value.argument
  elif T is Buffer:
    kernel.requirePointer(index)
    if value.device.handle != kernel.device.handle: kernel.refuse(index, "the buffer is on another device")
    slot = cast[uint64](value.address)
    byValue(addr slot, 8)
  elif supportsCopyMem(T):
    let bytes = kernel.scalarShape(index).bytes
    if bytes != sizeof(T): kernel.refuse(index, "cannot take " & $T & ", which has " & $sizeof(T) & " bytes")
    byValue(addr value, bytes)
  else:
    {.error: "a kernel cannot take " & $T & ": pass a Buffer, or wrap it in input, output or inOut".}

proc submit(kernel: Kernel; arguments: openArray[ZlArg]; threads = default(Dim3); grid = dim3(1);
            sharedBytes = 0; stream = Stream(); cooperative = false) =
  var options = sized ZlLaunchOptions
  options.grid = grid
  options.`block` = if threads[0] == 0: zl_kernel_describe(kernel.handle).required_block else: threads
  if options.`block`[0] == 0: fail(Status.Argument, "a launch of " & kernel.info.name & " needs threads = ...")
  options.shared_bytes = sharedBytes.fit(csize_t, "sharedBytes")
  options.stream = stream.handle
  options.cooperative = cooperative
  var function = zl_launch
  for argument in arguments:
    if argument.kind != ZL_ARG_VALUE: function = zl_run
  attempt function(kernel.handle, addr options, arguments.start, csize_t(arguments.len))

macro launch*(kernel: Kernel; arguments: varargs[untyped]) =
  ## Queues the kernel: `kernel.launch(x, n, 2.5, threads = 256, grid = (4, 4))`.
  ##
  ## An argument is a `Buffer`, a number, which is converted to its parameter's type, an object or a tuple for
  ## a struct, nil, or `input`, `output` or `inOut` of an array. With one of those three it also waits.
  ## The options are `threads` and `grid` (an integer, a tuple or a `Dim3`), `sharedBytes`, `stream` and
  ## `cooperative`.
  let (target, slots) = (genSym(nskLet, "kernel"), genSym(nskVar, "slots"))
  let (values, converted) = (newStmtList(), newTree(nnkBracket))
  let submission = newCall(bindSym"submit", target, converted)
  for argument in arguments:
    if argument.kind != nnkExprEqExpr:
      let (value, index) = (genSym(nskVar, "value"), newLit converted.len)
      values.add newVarStmt(value, if argument.kind == nnkNilLit: newCall("pointer", argument) else: argument)
      converted.add newCall(bindSym"toArgument", target, index, value, newTree(nnkBracketExpr, slots, index))
    elif argument[0].eqIdent("threads") or argument[0].eqIdent("grid"):
      submission.add newTree(nnkExprEqExpr, argument[0], newCall(bindSym"dim3", argument[1]))
    else:
      submission.add argument
  let count = newLit converted.len
  quote do:
    block:
      let `target` = `kernel`
      var `slots` {.used.}: array[`count`, uint64]
      `values`
      requireCount(`target`, `count`)
      `submission`
