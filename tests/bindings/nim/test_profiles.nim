import std/[json, strutils, unittest]
import zl
import ./common

suite "profiles":
  test "a profile sums a kernel's launches, and a timer spans them":
    let (scale, x) = (program.kernel("scale"), [1'f32, 2].toBuffer)
    let timer = startTimer(defaultDevice().stream)
    let profile = profiled:
      for _ in 1 .. 3: scale.launch(x, 2, 2, threads = 2)
    timer.stop()
    let row = profile.rows[0]
    check (row.activity, row.name, row.calls) == (Activity.Kernel, "scale", 3)
    check timer.milliseconds >= 0.99 * row.milliseconds
    check "scale" in $profile
    check profile.trace.parseJson["traceEvents"][^1]["args"]["block"][0].getInt == 2
