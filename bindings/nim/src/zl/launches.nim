## The `launch` macro, which turns Nim's values into a kernel's arguments.

import std/[macros, typetraits]
import ./buffers, ./devices, ./errors, ./programs, ./raw, ./sizes, ./streams, ./private/calls

type
  HostArray* = object ## An array that is copied for one launch, which therefore waits.
    argument: ZlArg

  ValueKind = enum
    signedValue, unsignedValue, floatValue, bufferValue, hostValue, structValue

  Value = object ## An argument before it has met its parameter. It owns no handle, so none is moved into it.
    kind: ValueKind
    bits: uint64
    device: ptr ZlDevice
    host: ZlArg
    bytes: string

proc hostArray[T](items: openArray[T]; kind: ZlArgKind): HostArray =
  when not supportsCopyMem(T): {.error: "a kernel cannot read " & $T & ": it holds references".}
  HostArray(argument: ZlArg(data: items.start, bytes: csize_t(items.len * sizeof(T)), kind: kind))

proc input*[T](items: openArray[T]): HostArray =
  ## The kernel gets a copy of the items.
  hostArray(items, ZL_ARG_IN)

proc output*[T](items: var openArray[T]): HostArray =
  ## The kernel gets zeroed memory, which is then copied to the items.
  hostArray(items, ZL_ARG_OUT)

proc inOut*[T](items: var openArray[T]): HostArray = hostArray(items, ZL_ARG_INOUT)

proc toValue[T](x: T): Value =
  when T is SomeFloat: Value(kind: floatValue, bits: cast[uint64](float64 x))
  elif T is SomeUnsignedInt: Value(kind: unsignedValue, bits: uint64 x)
  elif T is SomeSignedInt | bool | char | enum: Value(kind: signedValue, bits: cast[uint64](int64 ord(x)))
  elif T is HostArray: Value(kind: hostValue, host: x.argument)
  elif T is Buffer: Value(kind: bufferValue, bits: cast[uint64](x.address), device: x.device.handle)
  elif supportsCopyMem(T): Value(kind: structValue, bytes: copyBytes(unsafeAddr x, sizeof(T)))
  else: {.error: "a kernel cannot take " & $T & ": pass a Buffer, or use input, output or inOut".}

proc refuse(kernel: Kernel; index: int; reason: string) {.noreturn.} =
  let parameter = kernel.parameters[index]
  let spelling = if parameter.isArray: $parameter.bytes & " bytes" else: "." & parameter.`type`
  fail(Status.Argument,
       kernel.info.sourceName & ": parameter " & $index & " (" & spelling & " " & parameter.name & "): " & reason)

proc number(value: Value): float64 =
  case value.kind
  of signedValue: float64 cast[int64](value.bits)
  of unsignedValue: float64 value.bits
  else: cast[float64](value.bits)

proc fits(value: Value; class: char; bytes: int): bool =
  ## PTX gives int and unsigned the same type, so both ranges fit.
  let signedMax = uint64.high shr (65 - 8 * bytes)
  if value.number < 0: (not value.bits) <= signedMax
  else: value.bits <= (if class == 's': signedMax else: 2 * signedMax + 1)

proc convert(kernel: Kernel; index: int; value: Value; slot: var uint64): ZlArg =
  ## A number is converted into `slot`.
  let parameter = zl_kernel_parameter(kernel.handle, csize_t index)
  let bytes = int parameter.bytes
  let class = if parameter.is_array or bytes > 8: ' ' else: parameter.`type`[0]
  slot = value.bits
  result = ZlArg(data: addr slot, bytes: csize_t bytes, kind: ZL_ARG_VALUE)
  if value.kind == structValue:
    if value.bytes.len != bytes: kernel.refuse(index, "cannot take " & $value.bytes.len & " bytes")
    result.data = cstring(value.bytes)
  elif value.kind in {bufferValue, hostValue}:
    if class notin {'u', 'b'} or bytes != 8: kernel.refuse(index, "is not a pointer")
    if value.kind == hostValue: return value.host
    if value.device != kernel.device.handle: kernel.refuse(index, "the buffer is not on the kernel's device")
  elif value.kind == floatValue or class == 'f':
    if class notin {'f', 'b'} or bytes < 4: kernel.refuse(index, "cannot take a float")
    let (double, single) = (value.number, float32 value.number)
    if bytes == 4 and abs(single) == Inf and abs(double) != Inf: kernel.refuse(index, "is out of range")
    slot = if bytes == 4: uint64 cast[uint32](single) else: cast[uint64](double)
  elif class == ' ': kernel.refuse(index, "cannot take an integer")
  elif not value.fits(class, bytes): kernel.refuse(index, "is out of range")

proc submit[N: static int](kernel: Kernel; values: array[N, Value]; threads = default(Dim3); grid = dim3(1);
                           sharedBytes = 0; stream = Stream(); cooperative = false) =
  let info = zl_kernel_describe(kernel.handle)
  if N < int info.parameter_count: kernel.refuse(N, "is missing")
  if N > int info.parameter_count:
    fail(Status.Argument, $info.source_name & " takes " & $info.parameter_count & " arguments, not " & $N)
  var
    slots: array[N, uint64]
    arguments: array[N, ZlArg]
    function = zl_launch
    options = sized ZlLaunchOptions
  when N > 0:
    for index in 0 ..< N:
      arguments[index] = kernel.convert(index, values[index], slots[index])
      if values[index].kind == hostValue: function = zl_run
  options.grid = grid
  options.`block` = if threads[0] == 0: info.default_block else: threads
  if options.`block`[0] == 0: fail(Status.Argument, "a launch of " & $info.source_name & " needs threads = ...")
  options.shared_bytes = sharedBytes.fit(csize_t, "sharedBytes")
  options.stream = stream.handle
  options.cooperative = cooperative
  attempt function(kernel.handle, addr options, cast[ptr ZlArg](addr arguments), csize_t(N))

proc noValues(): array[0, Value] = discard

macro launch*(kernel: Kernel; arguments: varargs[untyped]) =
  ## Queues the kernel: `kernel.launch(x, n, 2.5, threads = 256, grid = (4, 4))`.
  ##
  ## An argument is a `Buffer`, a number, which is converted to its parameter's type, an object or a tuple for
  ## a struct, nil, or `input`, `output` or `inOut` of an array. With one of those three it also waits.
  ## The options are `threads` and `grid` (an integer, a tuple or a `Dim3`), `sharedBytes`, `stream` and
  ## `cooperative`.
  let values = newTree(nnkBracket)
  result = newCall(bindSym"submit", kernel, values)
  for argument in arguments:
    if argument.kind == nnkNilLit:
      values.add newCall(bindSym"toValue", newCall("pointer", argument))
    elif argument.kind != nnkExprEqExpr:
      values.add newCall(bindSym"toValue", argument)
    elif argument[0].eqIdent("threads") or argument[0].eqIdent("grid"):
      result.add newTree(nnkExprEqExpr, argument[0], newCall(bindSym"dim3", argument[1]))
    else:
      result.add argument
  if values.len == 0: result[2] = newCall(bindSym"noValues")
