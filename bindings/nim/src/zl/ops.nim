## Elementwise functions, reductions, products, layers, Fourier transforms and random numbers, on views of
## buffers. `zl/arithmetic` has operators for whole buffers.
##
## Each only queues its work, and writes the view that comes first. Importing this links libzl-ops.

import std/[complex, importutils]
import ./buffers, ./devices, ./errors, ./raw, ./streams, ./private/[calls, captures, shared]

{.passL: "-lzl-ops".}

type
  Ops* = object ## The kernels that operations have needed on one device.
    owner: Shared
    device: Device

  View* = object ## A buffer's elements, with a shape and strides that stay inside it. `View()` is none.
    owner: Shared
    device: Device
    layout: ZlView

  Operand = object ## An input of a function: a view, or a number that is passed by value.
    view: View
    value: ZlSlot
    isValue: bool

  Ufunc* {.pure.} = enum ## NumPy's, and a few more. zl/ops/functions.h describes them.
    Copy, Where, Range, Gather, Scatter, Add, Multiply, Absolute, Minimum, Maximum, Fmin, Fmax, Clip,
    Subtract, Negative, Sign, Conjugate, Square, Reciprocal, Power, SquaredDistance, FloorDivide, Remainder,
    Fmod, Floor, Ceil, Trunc, Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, IsNan, IsInf,
    IsFinite, LogicalAnd, LogicalOr, LogicalXor, LogicalNot, BitwiseAnd, BitwiseOr, BitwiseXor, Invert,
    LeftShift, RightShift, BitwiseCount, Gcd, Lcm, Divide, Rint, Sqrt, Exp, Exp2, Expm1, Log, Log2, Log10,
    Log1p, Sin, Cos, Tan, Arcsin, Arccos, Arctan, Sinh, Cosh, Tanh, Arcsinh, Arccosh, Arctanh, Cbrt,
    Arctan2, Hypot, Logaddexp, Logaddexp2, Degrees, Radians, Heaviside, Copysign, Signbit, Nextafter,
    Spacing, Ldexp, Mantissa, Exponent, Fraction, Erf, Erfc, Gamma, LogGamma

  Plan* = object ## An operation that is prepared for its types, shapes and strides.
    owner: Shared
    ops: Ops
    outlines: seq[Operand] # The output first, and with no buffers.

  Activation* {.pure.} = enum
    None, Relu, Gelu

  LayerPass* {.pure.} = enum ## Which of a convolution's views is computed from the other two.
    Forward, InputGradient, WeightGradient

  Distribution* {.pure.} = enum ## Poisson numbers and bits are int32.
    Uniform, UniformPositive, Normal, LogNormal, Poisson, Bits

  Engine* {.pure.} = enum
    Philox, Xorwow, Mrg32k3a

  Generator* = object ## cuRAND's sequences, whose state is in the device's memory.
    owner: Shared

proc newOps*(device = defaultDevice()): Ops =
  var made: ptr ZlOps
  attempt zl_ops_open(device.handle, addr made)
  Ops(owner: own(made, zl_ops_free), device: device)

proc handle*(ops: Ops): ptr ZlOps = ops.owner.get(ZlOps)

proc numberOf(T: typedesc): ZlNumber =
  when T is float32: ZL_NUMBER_F32
  elif T is float64: ZL_NUMBER_F64
  elif T is bool: ZL_NUMBER_BOOL
  elif T is int8: ZL_NUMBER_I8
  elif T is int16: ZL_NUMBER_I16
  elif T is int32: ZL_NUMBER_I32
  elif T is int64 | int: ZL_NUMBER_I64
  elif T is uint8: ZL_NUMBER_U8
  elif T is uint16: ZL_NUMBER_U16
  elif T is uint32: ZL_NUMBER_U32
  elif T is uint64 | uint: ZL_NUMBER_U64
  elif T is Complex32: ZL_NUMBER_COMPLEX_F32
  elif T is Complex64: ZL_NUMBER_COMPLEX_F64
  else: {.error: "an operation cannot take " & $T.}

proc shaped*[T](buffer: Buffer[T]; shape: openArray[int]; strides: openArray[int] = []): View =
  ## `strides` count elements, and 0 broadcasts. Without them the elements lie in C's order.
  if shape.len > result.layout.shape.len or strides.len notin [0, shape.len]:
    fail(Status.Argument, "a view has up to " & $result.layout.shape.len & " axes, and a stride for each")
  for axis, size in shape: result.layout.shape[axis] = size.fit(uint64, "a size").int64
  result.layout = zl_view_dense(buffer.address, numberOf(T), uint32 shape.len, addr result.layout.shape[0])
  for axis, stride in strides: result.layout.strides[axis] = stride.fit(uint64, "a stride").int64
  var last = 0.0
  for axis, size in shape: last += float(size - 1) * abs(float(result.layout.strides[axis]))
  if 0 notin shape and last >= float(buffer.len): fail(Status.Argument, "the view does not fit in the buffer")
  privateAccess(Buffer[T])
  (result.owner, result.device) = (buffer.owner, buffer.device)

proc transposed*(view: View): View =
  ## Swaps the last two axes.
  let last = int(view.layout.rank) - 1
  if last < 1: fail(Status.Argument, "a transpose needs two axes")
  result = view
  swap(result.layout.shape[last], result.layout.shape[last - 1])
  swap(result.layout.strides[last], result.layout.strides[last - 1])

proc use(ops: Ops; stream: Stream; view: View): ZlView =
  ## A capture then keeps the buffer and the operations' memory alive.
  if view.layout.data != nil and view.device != ops.device:
    fail(Status.Argument, "a view is on another device than the operations")
  keepInCapture(stream.handle, view.owner.borrow)
  keepInCapture(stream.handle, ops.owner.borrow)
  view.layout

proc add*(ops: Ops; to, a, b: View; alpha = 1.0; beta = 1.0; stream = Stream()) =
  ## to = alpha * a + beta * b. `to` may be either.
  var sum = sized ZlSum
  (sum.`out`, sum.a, sum.b) = (ops.use(stream, to), ops.use(stream, a), ops.use(stream, b))
  (sum.alpha.real, sum.beta.real) = (alpha, beta)
  attempt zl_ops_add(ops.handle, stream.handle, addr sum)

proc copy*(ops: Ops; to, source: View; stream = Stream()) =
  ## It transposes, broadcasts and converts as the views say. A real becomes the nearest integer.
  ops.add(to, source, source, beta = 0, stream = stream)

proc operand(view: View): Operand = Operand(view: view)
proc operand[T](buffer: Buffer[T]): Operand = Operand(view: buffer.shaped([buffer.len]))

proc operand[T: SomeNumber | bool | Complex32 | Complex64](value: T): Operand =
  result.isValue = true
  result.view.layout.`type` = numberOf(T)
  copyMem(addr result.value, unsafeAddr value, sizeof(T))

proc operands(inputs: auto): seq[Operand] =
  when inputs is tuple:
    for input in inputs.fields: result.add operand(input)
  else: result.add operand(inputs)

proc inputCount(function: Ufunc): int =
  case function
  of Ufunc.Where, Ufunc.Clip: 3
  of Ufunc.Range .. Ufunc.Multiply, Ufunc.Minimum .. Ufunc.Fmax, Ufunc.Subtract,
     Ufunc.Power .. Ufunc.Fmod, Ufunc.Equal .. Ufunc.GreaterEqual,
     Ufunc.LogicalAnd .. Ufunc.LogicalXor, Ufunc.BitwiseAnd .. Ufunc.BitwiseXor, Ufunc.LeftShift,
     Ufunc.RightShift, Ufunc.Gcd .. Ufunc.Divide, Ufunc.Arctan2 .. Ufunc.Logaddexp2,
     Ufunc.Heaviside, Ufunc.Copysign, Ufunc.Nextafter, Ufunc.Ldexp: 2
  else: 1

proc use(ops: Ops; stream: Stream; function: Ufunc; inputs: openArray[Operand]): array[3, ZlOperand] =
  ## The result points into `inputs`.
  if inputs.len != function.inputCount:
    fail(Status.Argument, $function & " takes " & $function.inputCount & " inputs, not " & $inputs.len)
  for index in 0 ..< inputs.len:
    result[index] = ZlOperand(view: ops.use(stream, inputs[index].view), by_value: inputs[index].isValue)
    if inputs[index].isValue: result[index].view.data = unsafeAddr inputs[index].value

proc elementwise(ops: Ops; stream: Stream; to: View; function: Ufunc;
                 inputs: openArray[Operand]): ZlElementwise =
  result = sized ZlElementwise
  (result.`out`, result.function) = (ops.use(stream, to), ZlFunction(ord function))
  result.inputs = ops.use(stream, function, inputs)

proc reduction(ops: Ops; stream: Stream; to: View; join, function: Ufunc; inputs: openArray[Operand];
               skipNans, position: bool; divisor: float): ZlReduction =
  result = sized ZlReduction
  result.`out` = ops.use(stream, to)
  (result.join, result.function) = (ZlFunction(ord join), ZlFunction(ord function))
  result.inputs = ops.use(stream, function, inputs)
  (result.skip_nans, result.position, result.divisor) = (skipNans, position, divisor)

proc scanning(ops: Ops; stream: Stream; to: View; join: Ufunc; x: View; axis: int; skipNans: bool): ZlScan =
  result = sized ZlScan
  (result.`out`, result.x, result.join) = (ops.use(stream, to), ops.use(stream, x), ZlFunction(ord join))
  (result.axis, result.skip_nans) = (axis.fit(uint32, "axis"), skipNans)

proc apply*(ops: Ops; to: View; function: Ufunc; inputs: auto; stream = Stream()) =
  ## to = function(inputs). Several are a tuple. They are views, buffers or numbers of one type, and broadcast.
  let given = operands(inputs)
  var work = ops.elementwise(stream, to, function, given)
  attempt zl_ops_apply(ops.handle, stream.handle, addr work)

proc reduce*(ops: Ops; to: View; join: Ufunc; inputs: auto; function = Ufunc.Copy;
             skipNans = false; position = false; divisor = 0.0; stream = Stream()) =
  ## Joins function(inputs) along the axes where `to` has the size 1, or that it lacks. With `position`, `to`
  ## gets the place of the first Minimum or Maximum.
  let given = operands(inputs)
  var work = ops.reduction(stream, to, join, function, given, skipNans, position, divisor)
  attempt zl_ops_reduce(ops.handle, stream.handle, addr work)

proc scan*(ops: Ops; to: View; join: Ufunc; x: View; axis = 0; skipNans = false; stream = Stream()) =
  ## Each element of `to` joins those of `x` up to and including its own.
  var work = ops.scanning(stream, to, join, x, axis, skipNans)
  attempt zl_ops_scan(ops.handle, stream.handle, addr work)

proc outline(input: Operand): Operand =
  result = Operand(view: View(layout: input.view.layout), isValue: input.isValue)
  result.view.layout.data = nil

proc adopt(ops: Ops; made: ptr ZlPlan; to: View; inputs: openArray[Operand]): Plan =
  let release = proc (address, context: pointer) {.nimcall.} = zl_ops_plan_free(cast[ptr ZlPlan](address))
  result = Plan(owner: share(made, release), ops: ops, outlines: @[to.operand.outline])
  for input in inputs: result.outlines.add input.outline

proc planApply*(ops: Ops; to: View; function: Ufunc; inputs: auto): Plan =
  ## Compiles what `apply` would queue.
  let given = operands(inputs)
  var (work, made) = (ops.elementwise(Stream(), to, function, given), (ptr ZlPlan)(nil))
  attempt zl_ops_plan_apply(ops.handle, addr work, addr made)
  ops.adopt(made, to, given)

proc planReduce*(ops: Ops; to: View; join: Ufunc; inputs: auto; function = Ufunc.Copy;
                 skipNans = false; position = false; divisor = 0.0): Plan =
  let given = operands(inputs)
  var work = ops.reduction(Stream(), to, join, function, given, skipNans, position, divisor)
  var made: ptr ZlPlan
  attempt zl_ops_plan_reduce(ops.handle, addr work, addr made)
  ops.adopt(made, to, given)

proc planScan*(ops: Ops; to: View; join: Ufunc; x: View; axis = 0; skipNans = false): Plan =
  var (work, made) = (ops.scanning(Stream(), to, join, x, axis, skipNans), (ptr ZlPlan)(nil))
  attempt zl_ops_plan_scan(ops.handle, addr work, addr made)
  ops.adopt(made, to, [x.operand])

proc run*(plan: Plan; to: View; inputs: auto; stream = Stream()) =
  ## Queues the operation for an output and its inputs, which have the types, shapes and strides of the plan's.
  let all = operand(to) & operands(inputs)
  var slots: array[4, ZlSlot]
  if all.len != plan.outlines.len:
    fail(Status.Argument, "the plan has " & $plan.outlines.len & " operands, not " & $all.len)
  for index, each in all:
    let (given, planned) = (each.outline, plan.outlines[index])
    if given.isValue != planned.isValue or given.view.layout != planned.view.layout:
      fail(Status.Argument, "operand " & $index & " differs from the plan's in type, shape or strides")
    slots[index] = each.value
    if not each.isValue: slots[index].words[0] = cast[uint64](plan.ops.use(stream, each.view).data)
  attempt zl_ops_plan_run(plan.owner.get(ZlPlan), stream.handle, addr slots[0])

proc total*(ops: Ops; to, x: View; stream = Stream()) =
  ## Sums along the axes where `to` has the size 1.
  var summing = sized ZlTotal
  (summing.`out`, summing.x, summing.alpha) = (ops.use(stream, to), ops.use(stream, x), 1.0)
  attempt zl_ops_total(ops.handle, stream.handle, addr summing)

proc multiply*(ops: Ops; to, a, b: View; alpha = 1.0; beta = 0.0; bias = View();
                     activation = Activation.None; tf32 = false; stream = Stream()) =
  ## to = activation(alpha * a @ b + beta * to + bias). Axes before the last two are a batch.
  var product = sized ZlProduct
  (product.`out`, product.a, product.b) = (ops.use(stream, to), ops.use(stream, a), ops.use(stream, b))
  (product.c, product.bias) = (product.`out`, ops.use(stream, bias))
  (product.alpha.real, product.beta.real) = (alpha, beta)
  product.activation = ZlActivation(ord activation)
  if tf32: product.precision = ZL_PRECISION_TF32
  attempt zl_ops_multiply(ops.handle, stream.handle, addr product)

proc convolve*(ops: Ops; y, x, filter: View; pass = LayerPass.Forward; stride = [1, 1, 1];
                  padding = [0, 0, 0]; dilation = [1, 1, 1]; bias = View(); relu = false; stream = Stream()) =
  ## Axes are image, channel and 1 to 3 of space. For a gradient's pass, `y` holds the output's gradient.
  var layer = sized ZlConvolution
  (layer.y, layer.x, layer.filter) = (ops.use(stream, y), ops.use(stream, x), ops.use(stream, filter))
  (layer.bias, layer.pass, layer.relu, layer.alpha) = (ops.use(stream, bias), ZlLayerPass(ord pass), relu, 1.0)
  for axis in 0 .. 2:
    (layer.stride[axis], layer.padding[axis]) = (int64 stride[axis], int64 padding[axis])
    layer.dilation[axis] = int64 dilation[axis]
  attempt zl_ops_convolve(ops.handle, stream.handle, addr layer)

proc normalize*(ops: Ops; y, x, scale, bias: View; mean = View(); variance = View();
                   training = false; momentum = 0.1; epsilon = 1e-5; stream = Stream()) =
  ## Batch normalisation, over the axes where `scale` has the size 1. In training the statistics are those of
  ## `x`, and `mean` and `variance`, if given, move towards them.
  var layer = sized ZlNormalization
  (layer.y, layer.x, layer.scale) = (ops.use(stream, y), ops.use(stream, x), ops.use(stream, scale))
  (layer.bias, layer.mean, layer.variance) = (ops.use(stream, bias), ops.use(stream, mean), ops.use(stream, variance))
  (layer.training, layer.momentum, layer.epsilon, layer.alpha) = (training, momentum, epsilon, 1.0)
  attempt zl_ops_normalize(ops.handle, stream.handle, addr layer)

proc normalizeBackward*(ops: Ops; xGradient, scaleGradient, biasGradient, yGradient, x, scale: View;
                           epsilon = 1e-5; stream = Stream()) =
  ## Writes the first three views.
  var layer = sized ZlNormalizationGradient
  (layer.x_gradient, layer.y_gradient) = (ops.use(stream, xGradient), ops.use(stream, yGradient))
  (layer.scale_gradient, layer.bias_gradient) = (ops.use(stream, scaleGradient), ops.use(stream, biasGradient))
  (layer.x, layer.scale) = (ops.use(stream, x), ops.use(stream, scale))
  (layer.epsilon, layer.alpha, layer.weight_alpha) = (epsilon, 1.0, 1.0)
  attempt zl_ops_normalize_backward(ops.handle, stream.handle, addr layer)

proc fft*(ops: Ops; to, source: View; axisCount = 1; inverse = false; scale = 1.0;
                stream = Stream()) =
  ## Along that many of the last axes. Beside a real view of n elements, the complex one has n div 2 + 1.
  var transform = sized ZlFft
  (transform.`out`, transform.`in`) = (ops.use(stream, to), ops.use(stream, source))
  (transform.axis_count, transform.inverse, transform.scale) = (axisCount.fit(uint32, "axisCount"), inverse, scale)
  attempt zl_ops_fft(ops.handle, stream.handle, addr transform)

proc newGenerator*(ops: Ops; engine: Engine; seed: uint64; offset = 0'u64; sequences = 4096;
                   stream = Stream()): Generator =
  var made: ptr ZlGenerator
  attempt zl_ops_generator_create(ops.handle, ZlEngine(ord engine), sequences.fit(uint32, "sequences"), addr made)
  let release = proc (address, context: pointer) {.nimcall.} =
    zl_ops_generator_free(cast[ptr ZlGenerator](address))
    releaseBorrowed(context)
  retainBorrowed(ops.owner.borrow) # It must be freed before the operations.
  result.owner = share(made, release, ops.owner.borrow)
  attempt zl_ops_generator_seed(made, stream.handle, seed, offset)

proc draw*(ops: Ops; to: View; distribution: Distribution; seed = 0'u64; counter = 0'u64;
              generator = Generator(); mean = 0.0; deviation = 1.0; stream = Stream()) =
  ## The numbers are the generator's next ones. Without one they follow from `seed` and `counter`.
  var drawing = sized ZlDraw
  (drawing.`out`, drawing.distribution) = (ops.use(stream, to), ZlDistribution(ord distribution))
  (drawing.seed, drawing.counter, drawing.mean, drawing.deviation) = (seed, counter, mean, deviation)
  drawing.generator = generator.owner.get(ZlGenerator)
  keepInCapture(stream.handle, generator.owner.borrow)
  attempt zl_ops_draw(ops.handle, stream.handle, addr drawing)
