## Making modules without writing text, and copying them with changes.

import ./errors, ./modules, ./raw, ./private/[calls, shared]

type
  Builder* = object
    ## A module in the making. Each call checks what it adds, and one that fails changes nothing. Copies are
    ## the same builder, which one thread may use at a time.
    owner: Shared
    original: Module

  FunctionBuilder* = object ## A place in a function, at first its end. As an operand it is the function.
    builder: Builder
    index, instruction: uint32
    position: ZlPosition

const discarded* = Operand(kind: OperandKind.Sink) ## `_`

proc handle*(builder: Builder): ptr ZlBuilder = builder.owner.get(ZlBuilder)

proc options(name, target: string; ptxVersion, addressBits: int): ZlBuilderOptions =
  ZlBuilderOptions(size: csize_t sizeof(ZlBuilderOptions), name: cText(name), target: cText(target),
                   ptx_version: ptxVersion.fit(uint32, "ptxVersion"),
                   address_bits: addressBits.fit(uint32, "addressBits"))

proc newBuilder*(target = ""; name = ""; ptxVersion = 0; addressBits = 0): Builder =
  ## `target` is what follows .target, by default "sm_80". `ptxVersion` is 85 for 8.5.
  var (chosen, made) = (options(name, target, ptxVersion, addressBits), (ptr ZlBuilder)(nil))
  attempt zl_builder_create(addr chosen, addr made)
  Builder(owner: own(made, zl_builder_free))

proc edit*(module: Module; target = ""; name = ""; ptxVersion = 0): Builder =
  ## A builder that starts as a copy of the module.
  var (chosen, made) = (options(name, target, ptxVersion, 0), (ptr ZlBuilder)(nil))
  attempt zl_module_edit(module.handle, addr chosen, addr made)
  Builder(owner: own(made, zl_builder_free), original: module)

proc finish*(builder: Builder): Module =
  ## Makes a module of what the builder holds now.
  var made: ptr ZlModule
  attempt zl_builder_finish(builder.handle, addr made)
  adopt made

proc `[]`*(builder: Builder; function: Function): FunctionBuilder =
  ## A function of the module that is being edited.
  if builder.original.handle == nil or function.module.handle != builder.original.handle:
    fail(Status.Argument, function.name & " is not of the module that this builder edits")
  FunctionBuilder(builder: builder, index: uint32 function.index)

# ---- Operands

proc toOperand*(operand: Operand): Operand = operand
proc toOperand*(number: SomeInteger | bool): Operand =
  when number is SomeUnsignedInt: Operand(kind: OperandKind.Immediate, value: cast[int64](uint64 number))
  else: Operand(kind: OperandKind.Immediate, value: int64 ord(number))
proc toOperand*(number: SomeFloat): Operand =
  Operand(kind: OperandKind.Immediate, `type`: "f64", value: cast[int64](float64 number))
proc toOperand*(special: string): Operand =
  ## A special register, such as "%tid.x".
  Operand(kind: OperandKind.Special, name: special)
proc toOperand*(function: FunctionBuilder | Function): Operand =
  Operand(kind: OperandKind.Function, index: int function.index)

proc list*(elements: varargs[Operand, toOperand]): Operand =
  ## `{a, b}`, the labels of brx.idx, or the results or the arguments of a call.
  Operand(kind: OperandKind.List, elements: @elements)

proc at*(base: Operand; offset = 0): Operand =
  ## The address `[base+offset]`. A list as the base gives `[texture, {x, y}]`.
  result = base
  result.isAddress = true
  result.value += offset

proc `not`*(predicate: Operand): Operand =
  result = predicate
  result.isNegated = not predicate.isNegated

proc predicate*(instruction: Instruction): Operand =
  ## Its guard, for `addIf`. It has the kind `None` if there is none.
  if instruction.guard == "": return Operand(kind: OperandKind.None)
  Operand(kind: OperandKind.Register, index: instruction.guardRegister, isNegated: instruction.guardIsNegated)

proc count(operands: openArray[Operand]): int =
  for operand in operands: result += 1 + count(operand.elements)

proc pack(operands: openArray[Operand]; packed: var seq[ZlOperandSpec]; used: var int): ptr ZlOperandSpec =
  ## Borrows their strings. `packed` has room for all, so it never moves.
  if operands.len == 0: return nil
  let first = used
  used += operands.len
  for index in 0 ..< operands.len:
    let operand = unsafeAddr operands[index]
    packed[first + index] = ZlOperandSpec(
      kind: ZlOperandKind(ord operand.kind), index: operand.index.fit(uint32, "an operand's index"),
      value: operand.value, name: cText(operand.name), `type`: cText(operand.`type`),
      selector: if operand.suffix != "": cText(operand.suffix) else: cText(operand.selector),
      elements: pack(operand.elements, packed, used), element_count: uint32 operand.elements.len,
      is_address: operand.isAddress, is_negated: operand.isNegated)
  addr packed[first]

template withPacked(operands: openArray[Operand]; first, body: untyped) =
  var (packed, used) = (newSeq[ZlOperandSpec](count(operands)), 0)
  let first = pack(operands, packed, used)
  body

# ---- Declaring

proc declare(info: Declaration; kind: OperandKind;
             submit: proc (info: ptr ZlDeclarationInfo; index: ptr uint32)): Operand =
  var (described, index) = (ZlDeclarationInfo.borrowing(info), 0'u32)
  described.initial = cast[ptr uint8](cstring info.initial)
  described.initial_bytes = uint64 info.initial.len
  submit(addr described, addr index)
  Operand(kind: kind, name: info.name, index: int index)

proc declaration*(`type`: string; name = ""; space = ""; bytes = 0; alignment = 0; initial = "";
                  linkage = Linkage.Internal; sourceType = ""): Declaration =
  ## `bytes` makes it an array. `sourceType`, such as "float const*", lets a launch check its argument.
  Declaration(`type`: `type`, name: name, space: space, bytes: bytes, alignment: alignment, initial: initial,
              linkage: linkage, sourceName: if sourceType == "": "" else: name, sourceType: sourceType)

proc addVariable*(builder: Builder; info: Declaration): Operand =
  ## By default it is in "global". `holdAddress` adds the declaration's addresses.
  declare(info, OperandKind.Variable) do (info: ptr ZlDeclarationInfo; index: ptr uint32):
    attempt zl_builder_variable(builder.handle, info, index)

proc holdAddress*(builder: Builder; variable: Operand; address: InitialAddress) =
  ## Puts an address in a variable's initial value, past those that it has.
  if variable.kind != OperandKind.Variable:
    fail(Status.Argument, "holdAddress takes a variable of the module")
  var info = ZlAddressInfo.borrowing(address)
  attempt zl_builder_address(builder.handle, variable.index.fit(uint32, "a variable's index"), addr info)

proc addDirective*(builder: Builder; directive: Directive) =
  ## A .file, a .pragma or a .section.
  var info = ZlDirectiveInfo.borrowing(directive)
  attempt zl_builder_module_directive(builder.handle, addr info)

proc addFunction*(builder: Builder; like: Function): FunctionBuilder =
  ## Adds a function or a kernel with that name, linkage and directives.
  var info = ZlFunctionInfo.borrowing(like)
  result.builder = builder
  attempt zl_builder_function(builder.handle, addr info, addr result.index)

proc addFunction*(builder: Builder; name: string; linkage = Linkage.Internal; tuning = ""): FunctionBuilder =
  ## Adds a .func, which has no body if it is `Extern`.
  builder.addFunction Function(name: name, linkage: linkage, tuning: tuning)

proc addKernel*(builder: Builder; name: string; tuning = ""): FunctionBuilder =
  ## Adds a .visible .entry. `tuning` has its directives as PTX, such as ".maxntid 256".
  builder.addFunction Function(name: name, linkage: Linkage.Visible, isKernel: true, tuning: tuning)

template declareIn(function: FunctionBuilder; given: Declaration; call: untyped): Operand =
  declare(given, OperandKind.Local) do (info: ptr ZlDeclarationInfo; index: ptr uint32):
    attempt call(function.builder.handle, function.index, info, index)

proc addParameter*(function: FunctionBuilder; info: Declaration): Operand =
  ## By default it is in "param". One in "reg" serves as a register.
  function.declareIn(info, zl_builder_parameter)

proc addResult*(function: FunctionBuilder; info: Declaration): Operand =
  function.declareIn(info, zl_builder_result)

proc addVariable*(function: FunctionBuilder; info: Declaration): Operand =
  ## In "local", which is the default, in "shared" or in "param".
  function.declareIn(info, zl_builder_local)

proc addRegister*(function: FunctionBuilder; `type`: string; name = ""): Operand =
  var index: uint32
  attempt zl_builder_register(function.builder.handle, function.index, cText(`type`), cText(name), addr index)
  Operand(kind: OperandKind.Register, name: name, `type`: `type`, index: int index)

proc addLabel*(function: FunctionBuilder; name = ""): Operand =
  ## Branches can name it before `place` says where it stands.
  var index: uint32
  attempt zl_builder_label(function.builder.handle, function.index, cText(name), addr index)
  Operand(kind: OperandKind.Label, name: name, index: int index)

proc rename*(function: FunctionBuilder; name: string) =
  ## Its callers follow.
  attempt zl_builder_rename(function.builder.handle, function.index, cText(name))

proc rename*(module: Module; old, new: string): Module =
  ## A copy in which a kernel or a function has another name.
  let builder = module.edit(name = module.info.name)
  builder[module.function(old)].rename(new)
  builder.finish

# ---- Statements

proc seek(function: FunctionBuilder): ptr ZlBuilder =
  result = function.builder.handle
  attempt zl_builder_seek(result, function.index, function.position, function.instruction)

proc addIf*(function: FunctionBuilder; guard: Operand; mnemonic: string;
            operands: varargs[Operand, toOperand]) =
  ## Adds a guarded instruction: `addIf(not p, "bra", done)`.
  let guards = if guard.kind == OperandKind.None: @[] else: @[guard]
  withPacked(guards, predicate):
    withPacked(operands, first):
      attempt zl_builder_instruction(function.seek, function.index, predicate, cText(mnemonic), first,
                                     csize_t operands.len)

proc add*(function: FunctionBuilder; mnemonic: string; operands: varargs[Operand, toOperand]) =
  ## Adds an instruction: `add("st.global.f32", at(address, 4), x)`. `p|q` is two operands, and a call has
  ## three: `add("call", list(y), callee, list(x))`.
  function.addIf(Operand(kind: OperandKind.None), mnemonic, operands)

proc compute*(function: FunctionBuilder; mnemonic: string; sources: varargs[Operand, toOperand]): Operand =
  ## Adds an instruction whose destination is a new register, and gives that: `compute("add.s32", i, 1)`.
  var index: uint32
  withPacked(sources, first):
    attempt zl_builder_compute(function.seek, function.index, cText(mnemonic), first, csize_t(sources.len),
                               addr index)
  Operand(kind: OperandKind.Register, index: int index)

proc place*(function: FunctionBuilder; label: Operand) =
  ## Puts a label before the next instruction.
  if label.kind != OperandKind.Label: fail(Status.Argument, "place takes a label")
  attempt zl_builder_place(function.seek, function.index, label.index.fit(uint32, "a label's index"))

proc addDirective*(function: FunctionBuilder; directive: Directive) =
  ## A .pragma, or with no text a .loc.
  var info = ZlDirectiveInfo.borrowing(directive)
  attempt zl_builder_directive(function.seek, function.index, addr info)

proc locate*(function: FunctionBuilder; file: string; line: int; column = 0) =
  ## Adds a .loc: the source line that a failure in the next instructions reports.
  function.addDirective Directive(file: file, line: line, column: column)

# ---- Editing. An instruction is one of the original's.

proc indexOf(function: FunctionBuilder; instruction: Instruction): uint32 =
  if not instruction.isIn(function.builder.original, int function.index):
    fail(Status.Argument, "`" & $instruction & "` is of another function or module")
  instruction.index.fit(uint32, "an instruction's index")

proc moved(function: FunctionBuilder; position: ZlPosition; instruction = 0'u32): FunctionBuilder =
  result = function
  result.position = position
  result.instruction = instruction
  discard result.seek

proc atStart*(function: FunctionBuilder): FunctionBuilder =
  ## The place before all of the original and its labels, which runs once.
  function.moved(ZL_POSITION_START)

proc before*(function: FunctionBuilder; instruction: Instruction): FunctionBuilder =
  ## The place after an instruction's labels, so that branches to them run it too.
  function.moved(ZL_POSITION_BEFORE, function.indexOf instruction)

proc after*(function: FunctionBuilder; instruction: Instruction): FunctionBuilder =
  ## The place before the next instruction's labels. It runs whatever this one's guard is.
  function.moved(ZL_POSITION_AFTER, function.indexOf instruction)

proc replace*(function: FunctionBuilder; instruction: Instruction): FunctionBuilder =
  ## Removes an instruction, and gives its place, which runs only where its guard holds.
  function.moved(ZL_POSITION_INSTEAD, function.indexOf instruction)

proc remove*(function: FunctionBuilder; instruction: Instruction) =
  ## Its labels pass to whatever comes next.
  attempt zl_builder_remove(function.builder.handle, function.index, function.indexOf instruction)
