## The sizes of a block and of a grid.

import ./errors, ./private/calls

type Dim3* = array[3, uint32] ## All zeros stands for "not given".

proc dim3*(x: SomeInteger; y = 1; z = 1): Dim3 =
  for axis, size in [int x, y, z]:
    if size < 1 or size > int uint32.high:
      fail(Status.Argument, "a block or a grid cannot have the size " & $size)
    result[axis] = uint32 size

proc dim3*(sizes: (int, int)): Dim3 = dim3(sizes[0], sizes[1])
proc dim3*(sizes: (int, int, int)): Dim3 = dim3(sizes[0], sizes[1], sizes[2])
proc dim3*(sizes: Dim3): Dim3 = sizes
