## Stage one: PTX becomes a module, which can be walked, printed and linked.

import std/sequtils
import ./raw, ./private/[calls, shared]

type
  Module* = object ## Checked PTX. It never changes.
    owner: Shared

  ModuleInfo* = object
    name*, target*: string
    targetOptions*: string ## The rest of .target, such as "debug".
    ptxVersion*: int      ## 85 for `.version 8.5`.
    ptxArchitecture*: int ## 90 for sm_90 and sm_90a.
    addressBits*, functionCount*, variableCount*, directiveCount*: int

  Linkage* {.pure.} = enum
    Unknown = -1, Internal, Visible, Weak, Common, Extern

  Function* = object ## A kernel or a device function.
    name*, file*: string
    line*, column*: int
    linkage*: Linkage
    resultCount*, parameterCount*, variableCount*, registerCount*, labelCount*, instructionCount*: int
    parameterBytes*: int
    requiredBlock*, maxBlock*: array[3, int] ## Its .reqntid and .maxntid, or zeros.
    requiredCluster*: array[3, int]
    maxClusterBlocks*, directiveCount*: int
    tuning*, attributes*: string ## As PTX: ".maxnreg 64", and its ".attribute(...)".
    aliasOf*: int ## The index of the function that it is another name for, if `isAlias`.
    isKernel*, isDefined*, isAlias*, needsCluster*, gridCountsClusters*: bool
    module: Module
    index: uint32

  InitialAddress* = object ## An address in the initial value of a variable.
    offset*: int ## Of the element that holds it, in bytes.
    index*: int  ## Among the module's functions if `isFunction`, and otherwise among its variables.
    addend*: int64
    shift*: int  ## If `isByte`, the element holds the 8 bits from this one up.
    isFunction*, isGeneric*, isByte*: bool

  Directive* = object ## A .file, .section or .pragma, which has `text`, or else a .loc.
    text*, file*, functionName*, inlinedFile*: string
    line*, column*, inlinedLine*, inlinedColumn*: int
    instruction*: int ## In a body: the index of the one that follows it.
    isInlined*: bool

  BasicBlock* = object ## Its edges are indices in the function's `blocks`.
    instructions*: Slice[int]
    successors*: seq[int] ## The branch's targets, and then the next block if control can fall through.
    predecessors*: seq[int]
    leaves*: bool ## Control can leave the function here: by ret, exit or trap, or by reaching its end.

  Declaration* = object ## A variable, a parameter or a result. Types and spaces are spelled without the dot.
    name*, space*, `type`*: string
    initial*: string ## The first bytes of its value.
    attributes*: string ## As PTX, such as ".ptr .global .align 16".
    sourceName*, sourceType*: string ## From `// zl.types`.
    addresses*: seq[InitialAddress]
    bytes*, alignment*, offset*, lanes*: int
    linkage*: Linkage
    isArray*, isManaged*: bool

  Register* = object
    name*, `type`*: string

  Label* = object
    name*: string
    instruction*: int ## The index of the one that follows it.

  OperandKind* {.pure.} = enum
    Unknown = -1, None, Sink, Register, Special, Immediate, Variable, Local, Function, Label, List

  Operand* = object
    kind*: OperandKind
    name*, `type`*, space*, selector*, suffix*: string
    value*: int64 ## An immediate's bits, or the offset that is added to a register or a variable.
    index*: int   ## Among the registers, variables, functions or labels.
    elements*: seq[Operand]
    isAddress*, isNegated*, isWritten*: bool

  Instruction* = object
    opcode*, mnemonic*: string ## "fma" and "fma.rn.ftz.f32".
    operands*: seq[Operand]
    guard*: string             ## The name of its predicate register, or "".
    guardRegister*: int
    guardIsNegated*: bool
    line*, column*: int        ## In the PTX text.
    sourceFile*: string        ## From .loc.
    sourceLine*, sourceColumn*: int
    index*: int                ## In its function.
    text: string
    place: (pointer, int)      # Its module, which it does not keep alive, and its function.

proc handle*(module: Module): ptr ZlModule = module.owner.get(ZlModule)

proc adopt*(module: ptr ZlModule): Module =
  ## Takes over a handle from `zl/raw`.
  Module(owner: own(module, zl_module_free))

proc parsePtx*(ptx: string; name = ""): Module =
  ## `name` is what messages call the text.
  var (options, made) = (parseOptions(name), (ptr ZlModule)(nil))
  attempt zl_parse(cstring(ptx), csize_t(ptx.len), addr options, addr made)
  adopt made

proc parsePtxFile*(path: string; name = ""): Module =
  var (options, made) = (parseOptions(name), (ptr ZlModule)(nil))
  attempt zl_parse_file(cText(path), addr options, addr made)
  adopt made

proc outlinePtx*(ptx: string; name = ""): Module =
  ## As `parsePtx`, but a large module leaves its kernels compressed, and can only be loaded and linked.
  var (options, made) = (parseOptions(name), (ptr ZlModule)(nil))
  attempt zl_outline(cstring(ptx), csize_t(ptx.len), addr options, addr made)
  adopt made

proc outlinePtxFile*(path: string; name = ""): Module =
  var (options, made) = (parseOptions(name), (ptr ZlModule)(nil))
  attempt zl_outline_file(cText(path), addr options, addr made)
  adopt made

proc link*(modules: varargs[Module]): Module =
  ## Joins modules into one, in which each .extern name has found its definition.
  let handles = modules.mapIt(it.handle)
  var made: ptr ZlModule
  attempt zl_link(handles.start, csize_t(handles.len), addr made)
  adopt made

proc `$`*(module: Module): string =
  ## PTX that parses to the same module.
  var text: ptr ZlBytes
  attempt zl_module_print(module.handle, addr text)
  take text

proc extract*(module: Module; names: varargs[string]): Module =
  ## A module of these kernels or functions, and of all that they reach.
  var (texts, made) = (newSeq[cstring](), (ptr ZlModule)(nil))
  for index in 0 ..< names.len: texts.add cText(names[index])
  attempt zl_module_extract(module.handle, texts.start, csize_t(texts.len), addr made)
  adopt made

proc index*(function: Function): int = int function.index
proc module*(function: Function): Module = function.module

proc isIn*(instruction: Instruction; module: Module; function: int): bool =
  ## Whether it is from a walk of that function of that module.
  instruction.place == (pointer module.handle, function)

proc info*(module: Module): ModuleInfo = ModuleInfo.describe(zl_module_describe(module.handle)[])

proc functionAt(module: Module; index: uint32): Function =
  var info = sized ZlFunctionInfo
  attempt zl_module_function(module.handle, index, addr info)
  result = Function.describe(info)
  result.module = module
  result.index = index

proc function*(module: Module; name: string): Function =
  var index: uint32
  attempt zl_module_find_function(module.handle, cText(name), addr index)
  module.functionAt(index)

iterator functions*(module: Module): Function =
  for index in 0 ..< module.info.functionCount: yield module.functionAt(uint32 index)

iterator kernels*(module: Module): Function =
  for function in module.functions:
    if function.isKernel: yield function

proc declaration(info: ZlDeclarationInfo): Declaration =
  result = Declaration.describe(info)
  result.initial = copyBytes(info.initial, info.initial_bytes)

proc variables*(module: Module): seq[Declaration] =
  var info = sized ZlDeclarationInfo
  for index in 0 ..< module.info.variableCount:
    attempt zl_module_variable(module.handle, uint32(index), addr info)
    result.add declaration(info)
    var address = sized ZlAddressInfo
    for each in 0'u32 ..< info.address_count:
      attempt zl_variable_address(module.handle, uint32(index), each, addr address)
      result[^1].addresses.add InitialAddress.describe(address)

proc directives*(module: Module): seq[Directive] =
  ## Those outside its functions.
  var info = sized ZlDirectiveInfo
  for index in 0 ..< module.info.directiveCount:
    attempt zl_module_directive(module.handle, uint32(index), addr info)
    result.add Directive.describe(info)

proc directives*(function: Function): seq[Directive] =
  var info = sized ZlDirectiveInfo
  for index in 0 ..< function.directiveCount:
    attempt zl_function_directive(function.module.handle, function.index, uint32(index), addr info)
    result.add Directive.describe(info)

proc variables*(function: Function): seq[Declaration] =
  ## Its results, then its parameters, then what its body declares.
  var info = sized ZlDeclarationInfo
  for index in 0 ..< function.variableCount:
    attempt zl_function_variable(function.module.handle, function.index, uint32(index), addr info)
    result.add declaration(info)

proc results*(function: Function): seq[Declaration] = function.variables[0 ..< function.resultCount]

proc parameters*(function: Function): seq[Declaration] =
  function.variables[function.resultCount ..< function.resultCount + function.parameterCount]

proc registers*(function: Function): seq[modules.Register] =
  var info = sized ZlRegisterInfo
  for index in 0 ..< function.registerCount:
    attempt zl_function_register(function.module.handle, function.index, uint32(index), addr info)
    result.add describe(modules.Register, info)

proc labels*(function: Function): seq[modules.Label] =
  var info = sized ZlLabelInfo
  for index in 0 ..< function.labelCount:
    attempt zl_function_label(function.module.handle, function.index, uint32(index), addr info)
    result.add describe(modules.Label, info)

proc operandAt(function: Function; instruction, operand: uint32): Operand =
  let module = function.module.handle
  var info = sized ZlOperandInfo
  attempt zl_instruction_operand(module, function.index, instruction, operand, addr info)
  result = Operand.describe(info)
  let elementCount = info.element_count
  for element in 0'u32 ..< elementCount:
    attempt zl_operand_element(module, function.index, instruction, operand, element, addr info)
    result.elements.add Operand.describe(info)
    let coordinateCount = info.element_count
    for each in 0'u32 ..< coordinateCount:
      attempt zl_element_coordinate(module, function.index, instruction, operand, element, each, addr info)
      result.elements[^1].elements.add Operand.describe(info)

proc instruction*(function: Function; index: int): Instruction =
  let index = index.fit(uint32, "an instruction's index")
  var info = sized ZlInstructionInfo
  attempt zl_function_instruction(function.module.handle, function.index, index, addr info)
  result = Instruction.describe(info)
  for operand in 0'u32 ..< info.operand_count: result.operands.add function.operandAt(index, operand)
  var text: ptr ZlBytes
  attempt zl_instruction_print(function.module.handle, function.index, index, addr text)
  result.text = take text
  result.place = (pointer function.module.handle, int function.index)
  result.index = int index

proc `$`*(instruction: Instruction): string =
  ## One line of PTX.
  instruction.text

proc indices(first: ptr uint32; count: uint32): seq[int] =
  for index in 0 ..< int(count): result.add int(cast[ptr UncheckedArray[uint32]](first)[index])

proc blocks*(function: Function): seq[BasicBlock] =
  ## Its control-flow graph, in the order of the instructions. The first block is the entry.
  var flow: ptr ZlFlow
  attempt zl_function_flow(function.module.handle, function.index, addr flow)
  while (let info = zl_flow_block(flow, csize_t result.len); info != nil):
    let first = int info.first_instruction
    result.add BasicBlock(instructions: first ..< first + int(info.instruction_count), leaves: info.leaves,
                          successors: indices(info.successors, info.successor_count),
                          predecessors: indices(info.predecessors, info.predecessor_count))
  zl_flow_free(flow)

iterator instructions*(function: Function): Instruction =
  for index in 0 ..< function.instructionCount: yield function.instruction(index)

proc opcodes*(): seq[string] =
  ## The opcodes that zl can parse.
  listed(index, zl_opcode_enumerate(index))
