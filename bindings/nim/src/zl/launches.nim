## The `launch` macro, which turns Nim's values into a kernel's arguments.

import std/[importutils, macros, typetraits]
import ./buffers, ./devices, ./errors, ./programs, ./raw, ./sizes, ./streams, ./textures
import ./private/[calls, captures, elements, shared]

type
  HostArray* = object ## An array that is copied for one launch, which therefore waits.
    argument: ZlArg
    element: Element

  ValueKind = enum
    signedValue, unsignedValue, floatValue, addressValue, bufferValue, hostValue, structValue, textureValue

  Class = enum ## What a parameter takes.
    pointerClass, structClass, boolClass, signedClass, unsignedClass, floatClass
    integerClass ## PTX gives int, unsigned and pointers one type, and the type in C++ is not known.
    untypedClass ## The same, but it may be a float too.

  Value = object ## An argument before it has met its parameter. It owns no handle, so none is moved into it.
    kind: ValueKind
    bits: uint64
    device: ptr ZlDevice
    owner: pointer ## A buffer's, borrowed.
    host: ZlArg
    element: Element ## Of an array or a struct.
    bytes: string

proc hostArray[T](items: openArray[T]; kind: ZlArgKind): HostArray =
  when not supportsCopyMem(T): {.error: "a kernel cannot read " & $T & ": it holds references".}
  HostArray(argument: ZlArg(data: items.start, bytes: csize_t(items.len * sizeof(T)), kind: kind),
            element: element(T))

proc input*[T](items: openArray[T]): HostArray =
  ## The kernel gets a copy of the items.
  hostArray(items, ZL_ARG_IN)

proc output*[T](items: var openArray[T]): HostArray =
  ## The kernel gets zeroed memory, which is then copied to the items.
  hostArray(items, ZL_ARG_OUT)

proc inOut*[T](items: var openArray[T]): HostArray = hostArray(items, ZL_ARG_INOUT)

proc view*(items: HostArray; U: typedesc): HostArray =
  ## Reads the same bytes as another type: `inOut(x).view(uint32)`.
  if int(items.argument.bytes) mod sizeof(U) != 0:
    fail(Status.Argument, $items.argument.bytes & " bytes do not divide into " & $U)
  HostArray(argument: items.argument, element: element(U))

proc element[T](buffer: Buffer[T]): Element = element(T)

proc borrowOwner[T](buffer: Buffer[T]): pointer =
  privateAccess(Buffer[T])
  borrow(buffer.owner)

proc borrowOwner(texture: Texture): pointer =
  privateAccess(Texture)
  borrow(texture.owner)

proc toValue[T](x: T): Value =
  when T is distinct: toValue(distinctBase(T)(x))
  elif T is SomeFloat: Value(kind: floatValue, bits: cast[uint64](float64 x))
  elif T is SomeUnsignedInt: Value(kind: unsignedValue, bits: uint64 x)
  elif T is SomeSignedInt | bool | char | enum: Value(kind: signedValue, bits: cast[uint64](int64 ord(x)))
  elif T is HostArray: Value(kind: hostValue, host: x.argument, element: x.element)
  elif T is Buffer:
    Value(kind: bufferValue, bits: cast[uint64](x.address), device: x.device.handle, element: element(x),
          owner: borrowOwner(x))
  elif T is Texture:
    Value(kind: textureValue, bits: x.id, device: x.device.handle, owner: borrowOwner(x))
  elif T is pointer | ptr: Value(kind: addressValue, bits: cast[uint64](x))
  elif supportsCopyMem(T):
    Value(kind: structValue, bytes: copyBytes(unsafeAddr x, sizeof(T)), element: element(T))
  else: {.error: "a kernel cannot take " & $T & ": pass a Buffer, or use input, output or inOut".}

proc refuse(kernel: Kernel; index: int; reason: string) {.noreturn.} =
  let parameter = kernel.parameters[index]
  let spelling = if parameter.sourceType != "": parameter.sourceType
                 elif parameter.isArray: $parameter.bytes & " bytes"
                 else: "." & parameter.`type`
  let name = if parameter.sourceName != "": parameter.sourceName else: parameter.name
  fail(Status.Argument,
       kernel.info.sourceName & ": parameter " & $index & " (" & spelling & " " & name & "): " & reason)

proc number(value: Value): float64 =
  case value.kind
  of signedValue: float64 cast[int64](value.bits)
  of unsignedValue: float64 value.bits
  else: cast[float64](value.bits)

proc classify(parameter: ptr ZlParameterInfo): Class =
  if parameter.is_pointer: pointerClass
  elif parameter.is_array or parameter.bytes > 8: structClass
  elif parameter.element_kind == ZL_ELEMENT_BOOL: boolClass
  elif parameter.element_kind == ZL_ELEMENT_UNSIGNED: unsignedClass
  elif parameter.element_kind == ZL_ELEMENT_SIGNED or parameter.`type`[0] == 's': signedClass
  elif parameter.element_kind == ZL_ELEMENT_FLOAT or parameter.`type`[0] == 'f': floatClass
  elif parameter.`type`[0] == 'b' and parameter.source_type[0] == '\0': untypedClass
  else: integerClass

proc fits(value: Value; class: Class; bytes: int): bool =
  let signedMax = uint64.high shr (65 - 8 * bytes)
  if value.number < 0: class in {signedClass, integerClass, untypedClass} and (not value.bits) <= signedMax
  elif class == boolClass: value.bits <= 1
  else: value.bits <= (if class == signedClass: signedMax else: 2 * signedMax + 1)

proc checkElements(kernel: Kernel; index: int; parameter: ptr ZlParameterInfo; value: Value) =
  if parameter.takes(value.element): return
  let way = if value.kind == structValue: "cast" else: "view"
  kernel.refuse(index, "takes " & parameter.wanted & ", not " & $value.element.name &
                ": convert the values, or reinterpret their bytes with " & way)

proc convert(kernel: Kernel; index: int; value: Value; slot: var uint64): ZlArg =
  ## A number is converted into `slot`.
  let parameter = zl_kernel_parameter(kernel.handle, csize_t index)
  let (bytes, class) = (int parameter.bytes, classify(parameter))
  slot = value.bits
  result = ZlArg(data: addr slot, bytes: csize_t bytes, kind: ZL_ARG_VALUE)
  if value.kind == structValue:
    if value.bytes.len != bytes: kernel.refuse(index, "cannot take " & $value.bytes.len & " bytes")
    if class != pointerClass: kernel.checkElements(index, parameter, value)
    elif value.element.kind != ZL_ELEMENT_UNSIGNED or value.element.scalarBytes != bytes:
      kernel.refuse(index, "is a pointer: pass a Buffer, or use input, output or inOut")
    result.data = cstring(value.bytes)
  elif value.kind == textureValue:
    if class in {pointerClass, floatClass} or bytes != 8: kernel.refuse(index, "is not a texture or a surface")
    if value.device != kernel.device.handle: kernel.refuse(index, "the texture is not on the kernel's device")
  elif value.kind == addressValue:
    if class == floatClass or bytes != 8: kernel.refuse(index, "is not a pointer")
  elif value.kind in {bufferValue, hostValue}:
    if class notin {pointerClass, integerClass, untypedClass} or bytes != 8:
      kernel.refuse(index, "is not a pointer")
    kernel.checkElements(index, parameter, value)
    if value.kind == hostValue: return value.host
    if value.device != kernel.device.handle: kernel.refuse(index, "the buffer is not on the kernel's device")
  elif value.kind == floatValue or class == floatClass:
    if class notin {floatClass, untypedClass} or bytes < 4: kernel.refuse(index, "cannot take a float")
    let (double, single) = (value.number, float32 value.number)
    if bytes == 4 and abs(single) == Inf and abs(double) != Inf: kernel.refuse(index, "is out of range")
    slot = if bytes == 4: uint64 cast[uint32](single) else: cast[uint64](double)
  elif class == structClass: kernel.refuse(index, "cannot take an integer")
  elif not value.fits(class, bytes): kernel.refuse(index, "is out of range")

const noCount = [uint64.high, uint64.high, uint64.high]

proc toCount(sizes: (int, int, int)): array[3, uint64] =
  [sizes[0].fit(uint64, "count"), sizes[1].fit(uint64, "count"), sizes[2].fit(uint64, "count")]
proc toCount(sizes: (int, int)): array[3, uint64] = toCount (sizes[0], sizes[1], 1)
proc toCount(size: SomeInteger): array[3, uint64] = toCount (int size, 1, 1)

proc submit[N: static int](kernel: Kernel; values: array[N, Value]; threads, grid = default(Dim3);
                           sharedBytes = 0; stream = Stream(); cooperative = false; cluster = default(Dim3);
                           count = noCount) =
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
  options.grid = if grid[0] == 0: dim3(1) else: grid
  options.`block` = if threads[0] == 0: info.default_block else: threads
  if options.`block`[0] == 0 and count == noCount:
    fail(Status.Argument, "a launch of " & $info.source_name & " needs threads = ... or count = ...")
  options.shared_bytes = sharedBytes.fit(csize_t, "sharedBytes")
  options.stream = stream.handle
  options.cooperative = cooperative
  for axis, blocks in cluster: options.cluster[axis] = blocks
  if count != noCount:
    if grid[0] != 0: fail(Status.Argument, "give count or grid, not both")
    if 0 in count: return
    var threadsInAll = count
    attempt zl_kernel_cover(kernel.handle, addr threadsInAll[0], addr options)
  attempt function(kernel.handle, addr options, cast[ptr ZlArg](addr arguments), csize_t(N))
  when N > 0:
    for index in 0 ..< N:
      if options.stream != nil: keepInCapture(options.stream, values[index].owner)

proc noValues(): array[0, Value] = discard

macro launch*(kernel: Kernel; arguments: varargs[untyped]) =
  ## Queues the kernel: `kernel.launch(x, n, 2.5, threads = 256, grid = (4, 4))`.
  ##
  ## An argument is a `Buffer`, a number, which is converted to its parameter's type, an object or a tuple for
  ## a struct, nil, or `input`, `output` or `inOut` of an array. With one of those three it also waits.
  ## The options are `threads`, `grid` and `cluster` (an integer, a tuple or a `Dim3`), `sharedBytes`,
  ## `stream` and `cooperative`. With `count`, the threads in all, zl chooses the grid, and the block too
  ## unless `threads` is given.
  let values = newTree(nnkBracket)
  result = newCall(bindSym"submit", kernel, values)
  for argument in arguments:
    if argument.kind == nnkNilLit:
      values.add newCall(bindSym"toValue", newCall("pointer", argument))
    elif argument.kind != nnkExprEqExpr:
      values.add newCall(bindSym"toValue", argument)
    elif argument[0].eqIdent("threads") or argument[0].eqIdent("grid") or argument[0].eqIdent("cluster"):
      result.add newTree(nnkExprEqExpr, argument[0], newCall(bindSym"dim3", argument[1]))
    elif argument[0].eqIdent("count"):
      result.add newTree(nnkExprEqExpr, argument[0], newCall(bindSym"toCount", argument[1]))
    else:
      result.add argument
  if values.len == 0: result[2] = newCall(bindSym"noValues")
