## Runs ordinary procs as kernels, with the macro in kernel_macro.nim, and checks them against the host.

import std/[math, sequtils, strutils]
import zl, ./kernel_macro

proc saxpy(a: float32; x: openArray[float32]; y: var openArray[float32]) =
  let i = threadIndex()
  if i < y.len: y[i] += a * x[i]

func bell[T](x, width: T): T =
  if abs(x) > 4 * width: return 0
  exp(-pow(x / width, 2) / 2) / (width * sqrt(T(2 * PI)))

proc waves(terms: int32; narrow: var openArray[float32]; wide: var openArray[float64]) =
  let i = threadIndex()
  if i > wide.high: return
  let x = (i - wide.len div 2) / 16
  for k in countup(1'i32, terms, 2): wide[i] += sin(x * float(k)) / float(k)
  wide[i] += arctan2(x, ln(2.0 + x * x))
  narrow[i] = bell(float32 x, 0.5'f32) + (if x < 0: cos(x.float32) else: floor(x.float32))

proc collatz(skipsOdd: bool; steps: var openArray[int16]; digits: var openArray[uint8]) =
  ## How many steps lead to 1, and a checksum of how often each last digit came on the way.
  let i = threadIndex()
  if i >= steps.len or (skipsOdd and (i and 1) != 0): return
  var
    n = uint64(i + 1)
    seen: array[10, int32]
  while true:
    inc seen[int(n mod 10)]
    if n == 1: break
    n = if n mod 2 == 0: n shr 1 else: 3 * n + 1
    dec steps[i]
  for digit in countdown(9, 0):
    if seen[digit] == 0: continue
    digits[i] = digits[i] * 31 + uint8(seen[digit] and 255)
  for _ in 0 ..< min(i, 3): digits[i] = not digits[i] shl 1

template onHost(threadCount: int; call: untyped) =
  for thread in 0 ..< threadCount:
    hostThread = thread
    call

proc isNear[T](a, b: seq[T]; error: T): bool = zip(a, b).allIt(abs(it[0] - it[1]) <= error)

const count = 100
let x = toSeq(1 .. count).mapIt(float32(it) / 7)

var y, hostY, narrow, hostNarrow = newSeqWith(count, 1'f32)
onDevice count, saxpy(2.5, x, y)
onHost count, saxpy(2.5, x, hostY)
doAssert y == hostY

var wide, hostWide = newSeq[float64](count)
onDevice count, waves(9, narrow, wide)
onHost count, waves(9, hostNarrow, hostWide)
doAssert narrow.isNear(hostNarrow, 1e-6) and wide.isNear(hostWide, 1e-14)

var
  steps, hostSteps = newSeq[int16](count)
  digits, hostDigits = newSeq[uint8](count)
onDevice count, collatz(true, steps, digits)
onHost count, collatz(true, hostSteps, hostDigits)
doAssert steps == hostSteps and digits == hostDigits and steps[26] == -111

try:
  let short = x[0 .. 9]
  onDevice count, saxpy(1, short, y)
  quit "the index out of bounds was not noticed"
except KernelException as error:
  doAssert (error.file, error.line) == ("procs_as_kernels.nim", 8)

echo "3 procs give on ", defaultDevice(), " what they give on the host. The first became:"
echo strip($toModule(saxpy))
