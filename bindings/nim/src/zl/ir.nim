## Stage one from LLVM IR: text or bitcode for nvptx64 becomes a module. `jit` takes IR too.

import ./codes, ./modules, ./raw, ./private/calls

type IrOptions* = object
  name*: string         ## What messages call the IR.
  architecture*: string ## Such as "sm_90": what `__nvvm_reflect` says. Default: the IR's own, or else sm_80.
  unoptimized*, uncached*: bool
  isolation*: Isolation ## LLVM always runs in a worker process. This sets its limits.

proc isIr*(data: string): bool =
  ## Whether it starts as LLVM's text or bitcode does.
  zl_is_ir(cstring(data), csize_t data.len)

proc settings(options: IrOptions): ZlIrOptions =
  result = sized ZlIrOptions
  result.name = cText options.name
  result.architecture = cText options.architecture
  result.unoptimized = options.unoptimized
  result.uncached = options.uncached
  result.isolate options.isolation

proc parseIr*(ir: string; options = IrOptions()): Module =
  ## Takes text or bitcode.
  var (settings, made) = (settings(options), (ptr ZlModule)(nil))
  attempt zl_parse_ir(cstring(ir), csize_t(ir.len), addr settings, addr made)
  adopt made

proc parseIrFile*(path: string; options = IrOptions()): Module =
  var (settings, made) = (settings(options), (ptr ZlModule)(nil))
  attempt zl_parse_ir_file(cText(path), addr settings, addr made)
  adopt made
