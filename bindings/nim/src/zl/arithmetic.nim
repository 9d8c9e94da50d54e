## Operators, functions and reductions for whole buffers, with the names that Nim has for single numbers.
##
## The work is queued in the device's own stream. A new buffer comes from a pool, to which it returns in that
## stream's order. A reduction waits, and gives a number. `zl/ops` has shapes and streams.

import std/[complex, locks]
import ./buffers, ./devices, ./errors, ./memory, ./ops, ./private/calls

type
  Inexact = SomeFloat | Complex32 | Complex64
  Number = SomeInteger | Inexact
  Scalar = Number | bool

  Workshop = object ## What a device's buffers are computed with. It stays until the program ends.
    device: Device
    ops: Ops
    pool: Pool
    next: ptr Workshop

var
  workshops: ptr Workshop
  workshopLock: Lock
initLock workshopLock

proc workshopOf(device: Device): ptr Workshop =
  withLock workshopLock:
    result = workshops
    while result != nil and result.device != device: result = result.next
    if result == nil:
      let (ops, pool) = (newOps(device), newPool(device, keepBytes = 256 shl 20))
      result = createShared(Workshop)
      (result.device, result.ops, result.pool, result.next) = (device, ops, pool, workshops)
      workshops = result

proc whole(buffer: Buffer): View = buffer.shaped([buffer.len])

proc beside(buffer: Buffer; R: typedesc; len: int): Buffer[R] =
  newBufferUninit[R](workshopOf(buffer.device).pool, len)

proc computed(like: Buffer; R: typedesc; function: Ufunc; inputs: auto): Buffer[R] =
  result = like.beside(R, like.len)
  workshopOf(like.device).ops.apply(result.whole, function, inputs)

proc matching[T](b: Buffer[T]; a: Buffer): Buffer[T] =
  if a.len != b.len: fail(Status.Argument, "the buffers have " & $a.len & " and " & $b.len & " elements")
  b

proc element[T, S](value: S; like: Buffer[T]): T =
  ## A number beside a buffer takes its type, unless that would drop a fraction or an imaginary part.
  when S is T: value
  elif T is Complex and S is SomeNumber: T(re: typeof(result.re)(value))
  elif (T is SomeFloat and S is SomeNumber) or (T is SomeInteger and S is SomeInteger): T(value)
  else: {.error: "a buffer of " & $T & " cannot be combined with a " & $S.}

# ---- New buffers

proc astype*(a: Buffer; R: typedesc): Buffer[R] =
  ## A converted copy. Integers wrap, and reals are rounded towards 0.
  a.computed(R, Ufunc.Copy, a)

proc arange*[T: Number](len: int; start, step: T; device = defaultDevice()): Buffer[T] =
  result = newBufferUninit[T](workshopOf(device).pool, len)
  workshopOf(device).ops.apply(result.whole, Ufunc.Range, (start, step))

# ---- Functions of elements. Either input of a binary one may be a number.

template unary(name, function, Kinds: untyped) =
  proc name*[T: Kinds](a: Buffer[T]): Buffer[T] = a.computed(T, Ufunc.function, a)

template test(name, function: untyped) =
  proc name*[T: Inexact](a: Buffer[T]): Buffer[bool] = a.computed(bool, Ufunc.function, a)

template binary(name, function, Kinds: untyped) =
  proc name*[T: Kinds](a, b: Buffer[T]): Buffer[T] = a.computed(T, Ufunc.function, (a, b.matching(a)))
  proc name*[T: Kinds](a: Buffer[T]; b: Scalar): Buffer[T] =
    a.computed(T, Ufunc.function, (a, b.element(a)))
  proc name*[T: Kinds](a: Scalar; b: Buffer[T]): Buffer[T] =
    b.computed(T, Ufunc.function, (a.element(b), b))

template comparison(name, function: untyped) =
  proc name*[T](a, b: Buffer[T]): Buffer[bool] = a.computed(bool, Ufunc.function, (a, b.matching(a)))
  proc name*[T](a: Buffer[T]; b: Scalar): Buffer[bool] =
    a.computed(bool, Ufunc.function, (a, b.element(a)))
  proc name*[T](a: Scalar; b: Buffer[T]): Buffer[bool] =
    b.computed(bool, Ufunc.function, (a.element(b), b))

proc apart[T](b, a: Buffer[T]): Buffer[T] =
  ## `b`, or a copy of it if writing `a` would change elements before they are read.
  let distance = abs(cast[int](a.address) - cast[int](b.matching(a).address))
  if distance in 1 ..< a.bytes: b.astype(T) else: b

template update(name, function, Kinds: untyped) =
  proc name*[T: Kinds](a, b: Buffer[T]) =
    workshopOf(a.device).ops.apply(a.whole, Ufunc.function, (a, b.apart(a)))
  proc name*[T: Kinds](a: Buffer[T]; b: Scalar) =
    workshopOf(a.device).ops.apply(a.whole, Ufunc.function, (a, b.element(a)))

binary(`+`, Add, Number)
binary(`-`, Subtract, Number)
binary(`*`, Multiply, Number)
binary(pow, Power, Number)
binary(`/`, Divide, Inexact)
binary(`mod`, Fmod, SomeNumber)
binary(floorDiv, FloorDivide, SomeNumber)
binary(floorMod, Remainder, SomeNumber)
binary(min, Minimum, SomeNumber)
binary(max, Maximum, SomeNumber)
binary(`and`, BitwiseAnd, SomeInteger | bool)
binary(`or`, BitwiseOr, SomeInteger | bool)
binary(`xor`, BitwiseXor, SomeInteger | bool)
binary(`shl`, LeftShift, SomeInteger)
binary(`shr`, RightShift, SomeInteger)
binary(gcd, Gcd, SomeInteger)
binary(lcm, Lcm, SomeInteger)
binary(arctan2, Arctan2, SomeFloat)
binary(hypot, Hypot, SomeFloat)
binary(copySign, Copysign, SomeFloat)
update(`+=`, Add, Number)
update(`-=`, Subtract, Number)
update(`*=`, Multiply, Number)
update(`/=`, Divide, Inexact)
comparison(`==.`, Equal)
comparison(`!=.`, NotEqual)
comparison(`<.`, Less)
comparison(`<=.`, LessEqual)
comparison(`>.`, Greater)
comparison(`>=.`, GreaterEqual)
unary(`-`, Negative, Number)
unary(sgn, Sign, Number)
unary(abs, Absolute, SomeNumber)
unary(`not`, Invert, SomeInteger | bool)
unary(conjugate, Conjugate, Inexact)
unary(rint, Rint, Inexact)
unary(sqrt, Sqrt, Inexact)
unary(exp, Exp, Inexact)
unary(ln, Log, Inexact)
unary(log2, Log2, Inexact)
unary(log10, Log10, Inexact)
unary(sin, Sin, Inexact)
unary(cos, Cos, Inexact)
unary(tan, Tan, Inexact)
unary(arcsin, Arcsin, Inexact)
unary(arccos, Arccos, Inexact)
unary(arctan, Arctan, Inexact)
unary(sinh, Sinh, Inexact)
unary(cosh, Cosh, Inexact)
unary(tanh, Tanh, Inexact)
unary(arcsinh, Arcsinh, Inexact)
unary(arccosh, Arccosh, Inexact)
unary(arctanh, Arctanh, Inexact)
unary(floor, Floor, SomeFloat)
unary(ceil, Ceil, SomeFloat)
unary(trunc, Trunc, SomeFloat)
unary(cbrt, Cbrt, SomeFloat)
unary(erf, Erf, SomeFloat)
unary(erfc, Erfc, SomeFloat)
unary(gamma, Gamma, SomeFloat)
unary(lgamma, LogGamma, SomeFloat)
unary(degToRad, Radians, SomeFloat)
unary(radToDeg, Degrees, SomeFloat)
test(isNaN, IsNan)
test(isInf, IsInf)
test(isFinite, IsFinite)

proc `div`*[T: SomeInteger](a: Buffer[T]; b: Buffer[T] | T): Buffer[T] = floorDiv(a - a mod b, b)
proc abs*[T](a: Buffer[Complex[T]]): Buffer[T] = a.computed(T, Ufunc.Absolute, a)
proc clamp*[T: SomeNumber](a: Buffer[T]; low, high: T): Buffer[T] = a.computed(T, Ufunc.Clip, (a, low, high))

proc where*[T](mask: Buffer[bool]; a, b: Buffer[T]): Buffer[T] =
  ## The element of `a` where the mask is true, and elsewhere that of `b`.
  mask.computed(T, Ufunc.Where, (mask, a.matching(mask), b.matching(mask)))

proc where*[T](mask: Buffer[bool]; a: Buffer[T]; b: Scalar): Buffer[T] =
  mask.computed(T, Ufunc.Where, (mask, a.matching(mask), b.element(a)))

proc where*[T](mask: Buffer[bool]; a: Scalar; b: Buffer[T]): Buffer[T] =
  mask.computed(T, Ufunc.Where, (mask, a.element(b), b.matching(mask)))

# ---- Reductions and scans

proc joined(a: Buffer; R: typedesc; join: Ufunc; inputs: auto; function = Ufunc.Copy;
            position = false; divisor = 0): Buffer[R] =
  result = a.beside(R, 1)
  workshopOf(a.device).ops.reduce(result.whole, join, inputs, function = function, position = position,
                                  divisor = float(divisor))

proc sum*[T: Number](a: Buffer[T]): T = a.joined(T, Ufunc.Add, a)[0]
proc prod*[T: Number](a: Buffer[T]): T = a.joined(T, Ufunc.Multiply, a)[0]
proc min*[T: SomeNumber](a: Buffer[T]): T = a.joined(T, Ufunc.Minimum, a)[0]
proc max*[T: SomeNumber](a: Buffer[T]): T = a.joined(T, Ufunc.Maximum, a)[0]
proc minIndex*[T: SomeNumber](a: Buffer[T]): int = a.joined(int, Ufunc.Minimum, a, position = true)[0]
proc maxIndex*[T: SomeNumber](a: Buffer[T]): int = a.joined(int, Ufunc.Maximum, a, position = true)[0]
proc anyTrue*(a: Buffer[bool]): bool = a.joined(bool, Ufunc.LogicalOr, a)[0]
proc allTrue*(a: Buffer[bool]): bool = a.joined(bool, Ufunc.LogicalAnd, a)[0]
proc countTrue*(a: Buffer[bool]): int = a.joined(int, Ufunc.Add, a)[0]

proc dot*[T: Number](a, b: Buffer[T]): T =
  a.joined(T, Ufunc.Add, (a, b.matching(a)), Ufunc.Multiply)[0]

proc mean*[T: SomeNumber](a: Buffer[T]): float =
  ## NaN for no elements, as is the variance.
  a.joined(float, Ufunc.Add, a)[0] / float(a.len)

proc variance*[T: SomeFloat](a: Buffer[T]): float =
  ## That of the population.
  let center = a.joined(T, Ufunc.Add, a, divisor = a.len)
  a.joined(float, Ufunc.Add, (a, center), Ufunc.SquaredDistance)[0] / float(a.len)

proc scanned[T](a: Buffer[T]; join: Ufunc): Buffer[T] =
  result = a.beside(T, a.len)
  workshopOf(a.device).ops.scan(result.whole, join, a.whole)

proc cumsummed*[T: Number](a: Buffer[T]): Buffer[T] = a.scanned(Ufunc.Add)
proc cumproded*[T: Number](a: Buffer[T]): Buffer[T] = a.scanned(Ufunc.Multiply)
