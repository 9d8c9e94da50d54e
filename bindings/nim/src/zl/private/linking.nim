# Links libzl as pkg-config describes it. -d:zlLinkFlags="..." gives the flags in its place.

const zlLinkFlags {.strdefine.} = ""

when zlLinkFlags != "":
  {.passL: zlLinkFlags.}
else:
  const found = gorgeEx("pkg-config --libs zl")
  when found.exitCode != 0:
    {.error: "pkg-config does not find zl. Install zl, or add the folder with zl.pc to PKG_CONFIG_PATH.".}
  {.passL: found.output.}
