# Links libzl as pkg-config describes it. -d:zlLinkFlags="..." gives the flags in its place.
import std/strutils

const zlLinkFlags {.strdefine.} = ""

when zlLinkFlags != "":
  {.passL: zlLinkFlags.}
else:
  const found = gorgeEx("pkg-config --libs zl")
  when found.exitCode != 0:
    {.error: "pkg-config does not find zl. Install zl, or add the folder with zl.pc to PKG_CONFIG_PATH.".}
  {.passL: found.output.}
  # With this the program also starts where the library lies outside the loader's path.
  {.passL: "-Wl,-rpath," & gorge("pkg-config --variable=libdir zl").strip.}
