import std/[complex, math, sequtils, unittest]
import zl, zl/[arithmetic, ops]

suite "arithmetic on buffers":
  let x = @[1'f32, -2, 3, 4].toBuffer

  test "operators take buffers and numbers":
    check (2 * x + x / 2 - 1).toSeq == @[1.5'f32, -6, 6.5, 9]
    check where(x >. 0, -x, 0).toSeq == @[-1'f32, 0, -3, -4]
    check abs(exp(x)[1] - exp(-2'f32)) < 1e-7
    check abs(0.5 * @[complex(6.0, 8)].toBuffer).toSeq == @[5.0]
    expect ZlException: discard x + x[0 .. 0]

  test "integers divide as Nim's do":
    let n = arange(4, -7, 5)
    check (n div 2).toSeq == @[-3, -1, 1, 4] and (n mod 2).toSeq == @[-1, 0, 1, 0]
    check not compiles(n * 2.5)
    check n.astype(uint8).toSeq == @[249'u8, 254, 3, 8]

  test "an update reads a slice that overlaps it first":
    let ones = newSeqWith(5000, 1'f32).toBuffer
    ones[1 .. ^1] += ones[0 .. ^2]
    check ones.sum == 9999

  test "reductions give numbers":
    check (x.sum, x.max, x.minIndex, x.dot(x), x.mean, x.variance) == (6'f32, 4'f32, 1, 30'f32, 1.5, 5.25)
    check (x >. 0).countTrue == 3 and not (x >. 0).allTrue
    check x.cumsummed.toSeq == @[1'f32, -1, 2, 6]
    expect ZlException: discard x[0 .. -1].max

  test "views broadcast, and a plan runs on other buffers":
    let (ops, to, sums) = (newOps(), newBuffer[float32](4), newBuffer[float32](2))
    ops.apply(to.shaped([2, 2]), Ufunc.Subtract, (x.shaped([2, 2]), x[0 .. 1]))
    ops.reduce(sums.shaped([2, 1]), Ufunc.Add, to.shaped([2, 2]))
    check sums.toSeq == @[0'f32, 8]
    expect ZlException: ops.apply(to.shaped([4]), Ufunc.Add, x)
    let plan = ops.planApply(to.shaped([4]), Ufunc.Multiply, (to, 0'f32))
    plan.run(to.shaped([4]), (x, 3'f32))
    ops.planScan(to.shaped([4]), Ufunc.Add, to.shaped([4])).run(to.shaped([4]), to)
    ops.planReduce(sums.shaped([]), Ufunc.Maximum, to).run(sums.shaped([]), to)
    check to.toSeq == @[3'f32, -3, 6, 18] and sums[0] == 18
    expect ZlException: plan.run(to.shaped([4]), (sums, 3'f32))
