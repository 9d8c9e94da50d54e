## Stage two: a module becomes code for a target, which can be saved. Binary data is held in strings, as by
## `readFile` and `staticRead`.

import std/[json, sequtils]
import ./modules, ./raw, ./sizes, ./private/[calls, shared]

type
  Code* = object ## A module's kernels, compiled for one target or several.
    owner: Shared

  Isolation* = object
    enabled*: bool              ## Run LLVM in a worker process. Either limit turns it on too.
    timeLimitMilliseconds*: int ## Default: a minute.
    memoryLimitBytes*: int      ## Default: 2 GiB.

  Lines* {.pure.} = enum ## What a line table holds.
    Default ## What ZL_LINES says, or else `Source`.
    Source  ## What the PTX's .loc directives say.
    All     ## The PTX's own lines too, where it has none.
    None

  LowerOptions* = object
    kernel*: string ## Lower only this kernel.
    threads*: Dim3  ## Makes faster code that may only be launched with this block.
    waveSize*: int  ## 32 or 64, on an AMD processor that has both.
    checked*: bool  ## On the CPU: a bad address or a race is an error.
    unoptimized*: bool
    isolation*: Isolation
    dumpAfter*: string  ## Passes, with commas between, or "all": the IR after each goes to the standard error.
    skipPasses*: string ## Passes to leave out, with commas between. Results can then be wrong.
    verifyEach*: bool   ## Check the IR after every pass.
    lines*: Lines

  Pass* = object ## One step of the compiler. Any release may change them.
    name*, summary*: string
    required*: bool  ## It cannot be skipped.
    optimizes*: bool ## It changes no result, and `unoptimized` leaves it out.

  Format* {.pure.} = enum
    Object ## A code object that plain HIP can load.
    Assembly, LlvmText, LlvmBitcode
    NvvmText, NvvmBitcode ## For no target yet.

  CacheInfo* = object
    folder*: string ## Empty if the cache is off.
    entryCount*, bytes*, limitBytes*: int

proc handle*(code: Code): ptr ZlCode = code.owner.get(ZlCode)

proc adopt(code: ptr ZlCode): Code = Code(owner: own(code, zl_code_free))

proc isolate*(settings: var (ZlLowerOptions | ZlJitOptions | ZlIrOptions); isolation: Isolation) =
  settings.isolated = isolation.enabled
  settings.time_limit_milliseconds = isolation.timeLimitMilliseconds.fit(uint32, "timeLimitMilliseconds")
  settings.memory_limit_bytes = isolation.memoryLimitBytes.fit(uint64, "memoryLimitBytes")

proc spelled*(lines: Lines): cstring =
  const names: array[Lines, cstring] = [cstring(nil), "source", "all", "none"]
  names[lines]

proc settings(target: string; options: LowerOptions): ZlLowerOptions =
  result = sized ZlLowerOptions
  result.target = cText target
  result.kernel = cText options.kernel
  result.`block` = options.threads
  result.wave_size = options.waveSize.fit(uint32, "waveSize")
  result.checked = options.checked
  result.unoptimized = options.unoptimized
  result.dump_after = cText options.dumpAfter
  result.skip_passes = cText options.skipPasses
  result.verify_each = options.verifyEach
  result.lines = spelled options.lines
  result.isolate options.isolation

proc lower*(module: Module; target: string; options = LowerOptions()): Code =
  ## Compiles for a target such as "gfx1100", "cpu" or a device's. It needs no device. "all" is every
  ## processor, and "ptx" carries the module itself, for a device that nothing else suits.
  var (settings, made) = (settings(target, options), (ptr ZlCode)(nil))
  attempt zl_lower(module.handle, addr settings, addr made)
  adopt made

proc emit*(module: Module; target: string; format: Format; options = LowerOptions()): string =
  ## Lowers to a format that other tools read.
  var (settings, output) = (settings(target, options), (ptr ZlBytes)(nil))
  attempt zl_emit(module.handle, addr settings, ZlFormat(ord format), addr output)
  take output

proc emitNvvm*(module: Module; bitcode = false; options = LowerOptions()): string =
  ## LLVM IR that is for no target yet. Change it once, and give it to `parseIr` or `jit`.
  module.emit("", if bitcode: Format.NvvmBitcode else: Format.NvvmText, options)

proc lowerLlvm*(ir: string; isolation = Isolation()): Code =
  ## Compiles LLVM text or bitcode that `emit` made, and that you may have changed. Isolate untrusted IR.
  var (settings, made) = (sized ZlLowerOptions, (ptr ZlCode)(nil))
  settings.isolate isolation
  attempt zl_lower_llvm(cstring(ir), csize_t(ir.len), addr settings, addr made)
  adopt made

proc emitLlvm*(ir: string; format: Format; isolation = Isolation()): string =
  ## As `lowerLlvm`, but to a format that other tools read.
  var (settings, output) = (sized ZlLowerOptions, (ptr ZlBytes)(nil))
  settings.isolate isolation
  attempt zl_emit_llvm(cstring(ir), csize_t(ir.len), addr settings, ZlFormat(ord format), addr output)
  take output

proc disassemble*(code: Code; index = 0): string =
  ## The instructions of one of the code's objects, with the lines of its line table.
  var text: ptr ZlBytes
  attempt zl_code_disassemble(code.handle, index.fit(csize_t, "index"), addr text)
  take text

proc isCode*(data: string): bool = zl_is_code(cstring(data), csize_t data.len)

proc openCode*(saved: string): Code =
  var made: ptr ZlCode
  attempt zl_code_open(cstring(saved), csize_t(saved.len), addr made)
  adopt made

proc openCodeFile*(path: string): Code =
  var made: ptr ZlCode
  attempt zl_code_open_file(cText(path), addr made)
  adopt made

proc saved*(code: Code): string =
  var bytes: ptr ZlBytes
  attempt zl_code_save(code.handle, addr bytes)
  take bytes

proc save*(code: Code; path: string) =
  attempt zl_code_save_file(code.handle, cText(path))

proc replaceFile*(path, content: string) =
  ## Replaces a file in one step, as `save` does: for what `emit` gives, say.
  var (part, size) = (cast[pointer](cstring(content)), csize_t(content.len))
  attempt zl_file_write(cText(path), addr part, addr size, 1)

proc merge*(codes: varargs[Code]): Code =
  ## Joins code that was lowered from one module: for other targets, other blocks or other kernels.
  let handles = codes.mapIt(it.handle)
  var made: ptr ZlCode
  attempt zl_code_merge(handles.start, csize_t(handles.len), addr made)
  adopt made

proc metadata*(code: Code): JsonNode =
  var text: ptr ZlBytes
  attempt zl_code_metadata(code.handle, addr text)
  parseJson take(text)

proc objects*(code: Code): seq[tuple[target, data: string]] =
  for index in 0'u ..< zl_code_object_count(code.handle):
    var size: csize_t
    let data = zl_code_object_data(code.handle, index, addr size)
    result.add ($zl_code_object_target(code.handle, index), copyBytes(data, size))

proc targets*(): seq[string] =
  ## The targets that zl can lower for.
  listed(index, zl_target_enumerate(index))

proc passes*(target: string): seq[Pass] =
  ## The passes of a target, in the order that they run.
  while true:
    var info = sized ZlPassInfo
    attempt zl_target_pass(cText target, csize_t(result.len), addr info)
    if info.name.isNil: return
    result.add Pass.describe(info)

proc cacheInfo*(): CacheInfo =
  var (folder, info) = ((ptr ZlBytes)(nil), sized ZlCacheInfo)
  attempt zl_cache_measure(addr folder, addr info)
  result = CacheInfo.describe(info)
  result.folder = take folder

proc clearCache*() =
  attempt zl_cache_clear()

proc fillCache*(module: Module; target: string; options = LowerOptions();
                progress: ZlProgressFunction = nil; user: pointer = nil) =
  ## Compiles a module's kernels ahead of their first launch. `progress` runs on zl's threads.
  var settings = settings(target, options)
  attempt zl_cache_fill(module.handle, addr settings, progress, user)
