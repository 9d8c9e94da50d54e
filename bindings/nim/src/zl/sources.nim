## Before stage one: CUDA C++ source becomes PTX, through NVRTC, nvcc or clang.

import std/sequtils
import ./raw, ./private/calls

type
  SourceOptions* = object
    name*: string                 ## What messages call the text.
    compiler*: string             ## "nvrtc", "nvcc", "clang" or a path. Default: the first that works.
    nvrtcLibrary*: string         ## Where to look for libnvrtc.so first.
    architecture*: string         ## Of the PTX. Default: "sm_80".
    includePaths*: seq[string]
    defines*: seq[string]         ## "NAME" or "NAME=VALUE".
    flags*: seq[string]           ## As nvcc spells them.
    nameExpressions*: seq[string] ## Template kernels to instantiate, such as "sum<float, 256>".
    relocatable*: bool            ## Keep device functions visible, for `link`.
    uncached*: bool

  Compilation* = object
    ptx*, warnings*: string
    loweredNames*: seq[tuple[expression, symbol: string]]
    wasCached*: bool
    inputs*: seq[string] ## The headers that it depends on.

template withSettings(options: SourceOptions; settings, body: untyped) =
  var settings = sized ZlSourceOptions
  settings.name = cText options.name
  settings.compiler = cText options.compiler
  settings.nvrtc_library = cText options.nvrtcLibrary
  settings.architecture = cText options.architecture
  settings.relocatable = options.relocatable
  settings.uncached = options.uncached
  let lists = [options.includePaths, options.defines, options.flags, options.nameExpressions]
  var lent: array[lists.len, seq[cstring]]
  for list in 0 ..< lists.len:
    for item in 0 ..< lists[list].len: lent[list].add cText(lists[list][item])
  (settings.include_paths, settings.include_path_count) = (lent[0].start, csize_t lent[0].len)
  (settings.defines, settings.define_count) = (lent[1].start, csize_t lent[1].len)
  (settings.flags, settings.flag_count) = (lent[2].start, csize_t lent[2].len)
  (settings.name_expressions, settings.name_expression_count) = (lent[3].start, csize_t lent[3].len)
  body

proc take(made: ptr ZlCompilation; options: SourceOptions): Compilation =
  defer: zl_compilation_free(made)
  Compilation(
    ptx: $zl_compilation_ptx(made),
    warnings: $zl_compilation_warnings(made),
    loweredNames: zip(options.nameExpressions, listed(index, zl_compilation_lowered_name(made, index))),
    wasCached: zl_compilation_was_cached(made),
    inputs: listed(at, zl_compilation_input(made, at)))

proc compileCuda*(source: string; options = SourceOptions()): Compilation =
  var made: ptr ZlCompilation
  withSettings(options, settings):
    attempt zl_source_compile(cstring(source), csize_t(source.len), addr settings, addr made)
  take(made, options)

proc compileCudaFile*(path: string; options = SourceOptions()): Compilation =
  var made: ptr ZlCompilation
  withSettings(options, settings):
    attempt zl_source_compile_file(cText(path), addr settings, addr made)
  take(made, options)

proc cudaCompiler*(options = SourceOptions()): string =
  ## Names the compiler that these options would use. The first word is "NVRTC", "nvcc" or "clang".
  var description: ptr ZlBytes
  withSettings(options, settings):
    attempt zl_source_compiler(addr settings, addr description)
  take description
