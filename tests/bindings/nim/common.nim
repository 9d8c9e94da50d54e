import std/[os, strutils, unittest]
import zl

const dataFolder* = currentSourcePath().parentDir.parentDir
let
  scalePairs* = readFile(dataFolder / "scale_pairs.ptx")
  compilation* = compileCudaFile(dataFolder / "kernels.cu")
  program* = jit(compilation)

template checkFails*(expected: Status; words: string; body: untyped) =
  try:
    body
    checkpoint "nothing was raised"
    fail()
  except ZlException as error:
    check error.status == expected
    check error.msg.contains(words)
