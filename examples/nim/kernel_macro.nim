## Turns a Nim proc on numbers and arrays into a kernel. The macro reads the proc's typed syntax tree, and
## writes the calls of zl's builder that make the kernel when the program runs.
##
## A kernel may have integers, floats and bools, `openArray` parameters, local arrays, `if`, `while`, `for`
## over a range, `break`, `continue`, `return`, std/math's functions, and calls of other such procs, which are
## inlined. An index out of bounds is an error that names its line. Integers wrap around.

import std/[macros, os, strutils, tables]
import zl

var hostThread* = 0 ## What `threadIndex` gives when the proc is called on the host.

proc threadIndex*(): int =
  ## The thread's place in the whole launch.
  hostThread

# ---- What the generated code calls

type Draft = object
  builder: Builder
  code: FunctionBuilder
  imported: Table[string, FunctionBuilder]

proc callMath(kernel: var Draft; name, kind: string; arguments: varargs[Operand, toOperand]): Operand =
  ## zl links the functions of libdevice by itself.
  if name notin kernel.imported:
    let function = kernel.builder.addFunction(name, Linkage.Extern)
    discard function.addResult(declaration(kind))
    for _ in arguments: discard function.addParameter(declaration(kind))
    kernel.imported[name] = function
  result = kernel.code.addRegister(kind)
  kernel.code.add("call", list(result), kernel.imported[name], list(arguments))

# ---- Types

const
  ptxTypes = {ntyBool: "pred", ntyInt8: "s8", ntyInt16: "s16", ntyInt32: "s32", ntyInt64: "s64",
              ntyInt: "s64", ntyUInt8: "u8", ntyUInt16: "u16", ntyUInt32: "u32", ntyUInt64: "u64",
              ntyUInt: "u64", ntyFloat32: "f32", ntyFloat64: "f64", ntyFloat: "f64"}.toTable
  cTypes = {"s8": "signed char", "s16": "short", "s32": "int", "s64": "long", "u8": "unsigned char",
            "u16": "unsigned short", "u32": "unsigned int", "u64": "unsigned long", "f32": "float",
            "f64": "double", "pred": "bool"}.toTable
  mathNames = {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "arctan2": "atan2", "arcsinh": "asinh",
               "arccosh": "acosh", "arctanh": "atanh", "ln": "log", "gamma": "tgamma", "mod": "fmod",
               "copySign": "copysign"}.toTable
  sameMathNames = ["sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "log2", "log10", "pow", "sqrt", "cbrt",
                   "hypot", "erf", "erfc", "lgamma", "floor", "ceil", "round", "trunc"]

proc refuse(node: NimNode; what: string) {.noreturn.} =
  error("a kernel cannot have " & what, node)

proc plain(kind: NimNode): NimNode =
  result = kind.getType
  while result.typeKind in {ntyVar, ntyTypeDesc}: result = result[1].getType

proc ptxType(kind, blamed: NimNode): string =
  var kind = plain(kind)
  if kind.typeKind == ntyRange: kind = kind[1].getType
  if kind.typeKind notin ptxTypes: refuse(blamed, "a value of type " & blamed.getTypeInst.repr)
  ptxTypes[kind.typeKind]

proc ptxType(node: NimNode): string = ptxType(node, node)
proc bits(kind: string): int = (if kind == "pred": 8 else: parseInt(kind[1 .. ^1]))
proc inMemory(kind: string): string = (if kind == "pred": "u8" else: kind)
proc inRegister(kind: string): string = (if kind != "pred" and kind.bits < 32: kind[0] & "32" else: kind)
proc asBits(kind: string): string = (if kind == "pred": kind else: "b" & $kind.inRegister.bits)

# ---- Writing calls of the builder. A value is the name of a variable that will hold its Operand.

type
  Binding = object ## A number's register, or an array's address.
    symbol, value, length: NimNode
    element, space: string
    first: int ## An array's lowest index.

  Exit = tuple[name, done, next: NimNode] ## Of a block, and of a loop if it has `next`.

  Writer = object
    kernel, output, returned: NimNode
    bindings: seq[Binding]
    exits: seq[Exit]
    inlined: seq[NimNode]

proc invoke(w: Writer; name: NimNode; arguments: varargs[NimNode]): NimNode =
  newCall(name, newDotExpr(w.kernel, ident"code")).add(arguments)

proc keep(w: Writer; call: NimNode): NimNode =
  result = genSym(nskLet)
  w.output.add newLetStmt(result, call)

proc emit(w: Writer; mnemonic: string; operands: varargs[NimNode]) =
  w.output.add w.invoke(bindSym"add", newLit(mnemonic)).add(operands)

proc emitIf(w: Writer; guard: NimNode; mnemonic: string; operands: varargs[NimNode]) =
  w.output.add w.invoke(bindSym"addIf", guard, newLit(mnemonic)).add(operands)

proc compute(w: Writer; mnemonic: string; sources: varargs[NimNode]): NimNode =
  w.keep w.invoke(bindSym"compute", newLit(mnemonic)).add(sources)

proc register(w: Writer; kind: string): NimNode =
  w.keep w.invoke(bindSym"addRegister", newLit(kind.inRegister))
proc label(w: Writer): NimNode = w.keep w.invoke(bindSym"addLabel")
proc place(w: Writer; label: NimNode) = w.output.add w.invoke(bindSym"place", label)
proc move(w: Writer; kind: string; to, value: NimNode) = w.emit("mov." & kind.inRegister, to, value)
proc copy(w: Writer; kind: string; value: NimNode): NimNode = w.compute("mov." & kind.inRegister, value)
proc negated(predicate: NimNode): NimNode = newCall(bindSym"not", predicate)
proc zero(kind: string): NimNode = (if kind[0] == 'f': newLit(0.0) else: newLit(0))

proc convert(w: Writer; value: NimNode; source, to: string): NimNode =
  if source == to: value
  elif source == "pred": w.convert(w.compute("selp.u32", newLit(1), newLit(0), value), "u32", to)
  elif to == "pred": w.compute("setp.ne." & source.inRegister, value, zero(source))
  else:
    let rounding =
      if to[0] != 'f': (if source[0] == 'f': ".rzi" else: "") elif source & to == "f32f64": "" else: ".rn"
    let converted = w.register(to)
    w.emit("cvt" & rounding & "." & to & "." & source.inRegister, converted, value)
    converted

proc wrapped(w: Writer; value: NimNode; kind: string): NimNode = w.convert(value, kind.inRegister, kind)

proc load(w: Writer; space, kind: string; address: NimNode): NimNode =
  let loaded = w.register(kind.inMemory)
  w.emit("ld." & space & "." & kind.inMemory, loaded, newCall(bindSym"at", address))
  w.convert(loaded, kind.inMemory, kind)

# ---- Expressions

proc translate(w: var Writer; node: NimNode): NimNode

proc bare(node: NimNode): NimNode =
  ## Without what only tells Nim how to pass it.
  result = node
  while result.kind in {nnkHiddenAddr, nnkHiddenDeref} or
      (result.kind == nnkHiddenStdConv and result.plain.typeKind == ntyOpenArray):
    result = result[^1]

proc binding(w: Writer; node: NimNode): Binding =
  ## The body of a generic proc has other symbols for its parameters than its type has.
  let symbol = node.bare
  for each in w.bindings:
    if each.symbol == symbol: return each
    let isFormal = symbol.kind == nnkSym and symbol.symKind in {nskParam, nskResult}
    if isFormal and symbol.symKind == each.symbol.symKind and symbol.eqIdent(each.symbol): return each
  refuse(node, "`" & node.repr & "`, which is not one of its parameters or variables")

proc valueAs(w: var Writer; node: NimNode; kind: string): NimNode =
  let source = ptxType(node)
  w.convert(w.translate(node), source, kind)

proc element(w: var Writer; node: NimNode): tuple[array: Binding; address: NimNode] =
  let (array, line) = (w.binding(node[0]), node.lineInfoObj)
  let index = w.compute("sub.s64", w.valueAs(node[1], "s64"), newLit(array.first))
  w.output.add w.invoke(bindSym"locate", newLit(line.filename.extractFilename), newLit(line.line))
  w.emitIf(w.compute("setp.ge.u64", index, array.length), "trap")
  (array, w.compute("mad.lo.u64", index, newLit(array.element.bits div 8), array.value))

proc arithmetic(w: Writer; operator, kind: string; a, b: NimNode): NimNode =
  ## nil for any other operator. A stated rounding keeps products and sums apart, as on the host.
  let (isFloat, wide) = (kind[0] == 'f', kind.inRegister)
  let mnemonic = case operator
    of "+", "inc", "succ": (if isFloat: "add.rn." else: "add.") & wide
    of "-", "dec", "pred": (if isFloat: "sub.rn." else: "sub.") & wide
    of "*": (if isFloat: "mul.rn." else: "mul.lo.") & wide
    of "/", "div": (if isFloat: "div.rn." else: "div.") & wide
    of "mod": "rem." & wide
    of "min", "max": operator & "." & wide
    of "and", "or", "xor": operator & "." & kind.asBits
    else: return nil
  w.wrapped(w.compute(mnemonic, a, b), kind)

proc assign(w: var Writer; target, source: NimNode; operator = "") =
  let (kind, target) = (ptxType(target), target.bare)
  let (array, place) =
    if target.kind == nnkBracketExpr: w.element(target) else: (Binding(), w.binding(target).value)
  var value = w.valueAs(source, kind)
  if operator != "":
    value =
      w.arithmetic(operator, kind, if array.space == "": place else: w.load(array.space, kind, place), value)
  if array.space == "": w.move(kind, place, value)
  else: w.emit("st." & array.space & "." & kind.inMemory, newCall(bindSym"at", place),
               w.convert(value, kind, kind.inMemory))

proc shortCircuit(w: var Writer; node: NimNode; isAnd: bool): NimNode =
  result = w.copy("pred", w.translate(node[1]))
  let done = w.label
  w.emitIf(if isAnd: result.negated else: result, "bra", done)
  w.move("pred", result, w.translate(node[2]))
  w.place done

proc unary(w: var Writer; name: string; node: NimNode): NimNode =
  if name in ["len", "high"] and node[1].bare.plain.typeKind == ntyOpenArray:
    return w.compute("sub.s64", w.binding(node[1]).length, newLit(ord(name == "high")))
  if name notin ["+", "-", "not", "abs", "toFloat", "ord"]: return nil
  let (kind, a) = (ptxType(node[1]), w.translate(node[1]))
  let signed = if kind[0] == 'u': "s" & $kind.inRegister.bits else: kind.inRegister
  case name
  of "-": w.wrapped(w.compute("neg." & signed, a), kind)
  of "abs": w.wrapped(w.compute("abs." & signed, a), kind)
  of "not": w.wrapped(w.compute("not." & kind.asBits, a), kind)
  else: w.convert(a, kind, ptxType(node))

proc binary(w: var Writer; name: string; node: NimNode): NimNode =
  const comparisons = {"==": "eq", "<": "lt", "<=": "le"}.toTable # Nim writes the others with these.
  let kind = ptxType(node[1])
  if name in ["+=", "-=", "*=", "/=", "inc", "dec"]:
    w.assign(node[1], node[2], name.strip(chars = {'='}))
    return newEmptyNode()
  if kind == "pred" and name in ["and", "or"]: return w.shortCircuit(node, name == "and")
  if name in comparisons:
    let common = kind.inMemory.inRegister
    return w.compute("setp." & comparisons[name] & "." & common, w.valueAs(node[1], common),
                     w.valueAs(node[2], common))
  let common = if name == "/": ptxType(node) else: kind
  let a = w.valueAs(node[1], common)
  case name
  of "shl": w.wrapped(w.compute("shl." & kind.asBits, a, w.valueAs(node[2], "u32")), kind)
  of "shr": w.compute("shr." & kind.inRegister, a, w.valueAs(node[2], "u32"))
  else: w.arithmetic(name, common, a, w.valueAs(node[2], common))

proc mathCall(w: var Writer; name: string; node: NimNode): NimNode =
  let kind = ptxType(node)
  let symbol = "__nv_" & mathNames.getOrDefault(name, name) & (if kind == "f32": "f" else: "")
  let call = newCall(bindSym"callMath", w.kernel, newLit(symbol), newLit(kind))
  for argument in node[1 .. ^1]: call.add w.valueAs(argument, kind)
  w.keep call

proc parameters(definition: NimNode): seq[NimNode] =
  for group in definition[0].getTypeImpl[0][1 .. ^1]: result.add group[0 .. ^3]

proc inline(w: var Writer; node: NimNode): NimNode =
  let definition = node[0].getImpl
  if node[0] in w.inlined: refuse(node, "a recursive call")
  if definition.body.kind == nnkEmpty: refuse(node, "a call of `" & node[0].strVal & "`, which has no body")
  var added: seq[Binding]
  for index, parameter in definition.parameters:
    let argument = node[index + 1]
    if parameter.plain.typeKind in {ntyOpenArray, ntyArray} or parameter.typeKind == ntyVar:
      added.add w.binding(argument)
    else: added.add Binding(value: w.copy(ptxType(argument), w.translate(argument)))
    added[^1].symbol = parameter
    if parameter.plain.typeKind == ntyOpenArray: added[^1].first = 0
  result = newEmptyNode()
  if definition.params[0].kind != nnkEmpty:
    result = w.copy(ptxType(node), zero(ptxType(node)))
    added.add Binding(symbol: definition[7], value: result)
  var callee = Writer(kernel: w.kernel, output: w.output, returned: w.label, bindings: added,
                      inlined: w.inlined & node[0])
  discard callee.translate(definition.body)
  w.place callee.returned

proc call(w: var Writer; node: NimNode): NimNode =
  if node[0].kind != nnkSym or node[0].symKind notin {nskProc, nskFunc, nskConverter}:
    refuse(node, "a call through a pointer")
  if node[0] == bindSym"threadIndex":
    let ids = [w.copy("u32", newLit"%ctaid.x"), w.copy("u32", newLit"%ntid.x"), w.copy("u32", newLit"%tid.x")]
    return w.compute("mad.wide.u32", ids[0], ids[1], w.convert(ids[2], "u32", "u64"))
  var home = node[0]
  while home.symKind != nskModule: home = home.owner
  let name = node[0].strVal
  if home.strVal == "math" and (name in mathNames or name in sameMathNames): return w.mathCall(name, node)
  if home.strVal != "system": return w.inline(node)
  if node.len == 2: result = w.unary(name, node)
  if node.len == 3 and node[1].plain.typeKind in ptxTypes: result = w.binary(name, node)
  if result == nil: refuse(node, "a call of `" & name & "`")

# ---- Statements

proc declareArray(w: var Writer; symbol: NimNode): Binding =
  let (first, last) = (symbol.plain[1][1].intVal.int, symbol.plain[1][2].intVal.int)
  let (kind, count) = (ptxType(symbol.plain[2], symbol), last - first + 1)
  let bytes = kind.bits div 8
  let info =
    newCall(bindSym"declaration", newLit(kind.inMemory), newLit"", newLit"local", newLit(count * bytes))
  let address = w.copy("u64", w.keep w.invoke(bindSym"addVariable", info))
  let (next, again) = (w.copy("u64", address), w.label)
  w.place again
  w.emit("st.local." & kind.inMemory, newCall(bindSym"at", next), zero(kind))
  w.emit("add.u64", next, next, newLit(bytes))
  w.emitIf(w.compute("setp.ne.u64", next, w.compute("add.u64", address, newLit(count * bytes))), "bra", again)
  Binding(symbol: symbol, value: address, length: newLit(count), element: kind, space: "local", first: first)

proc declare(w: var Writer; definitions: NimNode) =
  if definitions.kind != nnkIdentDefs: refuse(definitions, "tuples")
  let initial = definitions[^1]
  for symbol in definitions[0 .. ^3]:
    if symbol.plain.typeKind == ntyArray:
      if initial.kind != nnkEmpty: refuse(initial, "an array with an initial value")
      w.bindings.add w.declareArray(symbol)
    else:
      let kind = ptxType(symbol)
      let value = if initial.kind == nnkEmpty: zero(kind) else: w.valueAs(initial, kind)
      w.bindings.add Binding(symbol: symbol, value: w.copy(kind, value))

proc hasValue(node: NimNode): bool = node.typeKind notin {ntyNone, ntyVoid, ntyStmt}

proc branches(w: var Writer; node: NimNode): NimNode =
  result = if node.hasValue: w.register(ptxType(node)) else: newEmptyNode()
  let done = w.label
  for branch in node:
    let next = w.label
    if branch.len == 2: w.emitIf(w.translate(branch[0]).negated, "bra", next)
    let value = w.translate(branch[^1])
    if node.hasValue and value.kind != nnkEmpty: w.move(ptxType(node), result, value)
    w.emit("bra", done)
    w.place next
  w.place done

proc enclose(w: var Writer; body: NimNode; exit: Exit): NimNode =
  w.exits.add exit
  result = w.translate(body)
  discard w.exits.pop

proc whileLoop(w: var Writer; node: NimNode) =
  let (again, done) = (w.label, w.label)
  w.place again
  w.emitIf(w.translate(node[0]).negated, "bra", done)
  discard w.enclose(node[1], (newEmptyNode(), done, again))
  w.emit("bra", again)
  w.place done

proc forLoop(w: var Writer; node: NimNode) =
  let (range, name) = (node[^2], if node[^2].kind in CallNodes: node[^2][0].strVal else: "")
  if node.len != 3 or name notin ["..", "..<", "countup", "countdown"]:
    refuse(range, "a loop over anything but a .. b, a ..< b, countup or countdown")
  let (kind, isDown) = (ptxType(node[0]), name == "countdown")
  let wide = kind.inRegister
  let (counter, last) = (w.copy(wide, w.valueAs(range[1], wide)), w.copy(wide, w.valueAs(range[2], wide)))
  let step = if range.len == 4: w.copy(wide, w.valueAs(range[3], wide)) else: newLit(1)
  let (again, next, done) = (w.label, w.label, w.label)
  w.bindings.add Binding(symbol: node[0], value: counter)
  let isEmpty = (if isDown: "setp.lt." elif name == "..<": "setp.ge." else: "setp.gt.") & wide
  w.emitIf(w.compute(isEmpty, counter, last), "bra", done)
  w.place again
  discard w.enclose(node[^1], (newEmptyNode(), done, next))
  w.place next # It tests the distance that is left, since the counter may wrap around past the last value.
  let left = if isDown: w.compute("sub." & wide, counter, last) else: w.compute("sub." & wide, last, counter)
  w.emit((if isDown: "sub." else: "add.") & wide, counter, counter, step)
  let hasMore = (if name == "..<": "setp.gt.u" else: "setp.ge.u") & $wide.bits
  w.emitIf(w.compute(hasMore, left, step), "bra", again)
  w.place done

proc leave(w: Writer; node: NimNode) =
  for index in countdown(w.exits.high, 0):
    let exit = w.exits[index]
    if node.kind == nnkContinueStmt and exit.next == nil: continue
    if node[0].kind == nnkSym and not node[0].strVal.startsWith(':') and node[0] != exit.name: continue
    w.emit("bra", if node.kind == nnkContinueStmt: exit.next else: exit.done)
    return

proc translate(w: var Writer; node: NimNode): NimNode =
  ## Gives an empty node for a statement.
  result = newEmptyNode()
  case node.kind
  of nnkCharLit .. nnkUInt64Lit:
    result =
      w.copy(ptxType(node), if ptxType(node)[0] == 'f': newLit(node.intVal.float) else: newLit(node.intVal))
  of nnkFloatLit .. nnkFloat64Lit: result = w.copy(ptxType(node), newLit(node.floatVal))
  of nnkSym:
    if node.symKind == nskEnumField and ptxType(node) == "pred":
      result = w.copy("pred", newLit(node.strVal == "true"))
    elif node.symKind == nskConst: result = w.valueAs(node.getImpl, ptxType(node))
    else: result = w.copy(ptxType(node), w.binding(node).value)
  of nnkBracketExpr:
    let (array, address) = w.element(node)
    result = w.load(array.space, array.element, address)
  of nnkConv, nnkHiddenStdConv, nnkHiddenSubConv: result = w.valueAs(node[1], ptxType(node))
  of nnkHiddenDeref, nnkHiddenAddr, nnkDiscardStmt: result = w.translate(node[0])
  of CallNodes: result = w.call(node)
  of nnkAsgn, nnkFastAsgn: w.assign(node[0], node[1])
  of nnkStmtList, nnkStmtListExpr, nnkPar:
    for child in node: result = w.translate(child)
  of nnkLetSection, nnkVarSection:
    for definitions in node: w.declare(definitions)
  of nnkIfStmt, nnkIfExpr: result = w.branches(node)
  of nnkWhileStmt: w.whileLoop(node)
  of nnkForStmt: w.forLoop(node)
  of nnkBlockStmt:
    let done = w.label
    discard w.enclose(node[1], (node[0], done, nil))
    w.place done
  of nnkBreakStmt, nnkContinueStmt: w.leave(node)
  of nnkReturnStmt:
    discard w.translate(node[0])
    w.emit("bra", w.returned)
  of nnkEmpty, nnkCommentStmt, nnkConstSection, nnkProcDef, nnkFuncDef, nnkTemplateDef: discard
  else: refuse(node, "`" & node.repr.strip.splitLines[0] & "`")

# ---- The macros

proc takeParameter(w: Writer; name, kind, sourceType: string): NimNode =
  let info = newCall(bindSym"declaration", newLit(kind.inMemory), newLit(name),
                     nnkExprEqExpr.newTree(ident"sourceType", newLit(sourceType)))
  w.load("param", kind, w.keep w.invoke(bindSym"addParameter", info))

proc bindParameter(w: Writer; symbol: NimNode; index: int): Binding =
  let name = if symbol.strVal.allCharsInSet(IdentChars): symbol.strVal else: "parameter" & $index
  result.symbol = symbol
  if symbol.plain.typeKind == ntyOpenArray:
    result.element = ptxType(symbol.plain[1], symbol)
    result.space = "global"
    result.value = w.compute("cvta.to.global.u64", w.takeParameter(name, "u64", cTypes[result.element] & "*"))
    result.length = w.takeParameter(name & "_length", "s64", "long")
  elif symbol.typeKind == ntyVar: refuse(symbol, "a var parameter that is no openArray")
  else: result.value = w.takeParameter(name, ptxType(symbol), cTypes[ptxType(symbol)])

macro toModule*(kernel: typed): Module =
  ## A module with a kernel of the proc's name. An openArray becomes two parameters: a pointer and a length.
  if kernel.kind != nnkSym or kernel.symKind notin {nskProc, nskFunc}:
    error("expected the name of one proc", kernel)
  let (definition, state, name) = (kernel.getImpl, genSym(nskVar), newLit(kernel.strVal))
  if definition.params[0].kind != nnkEmpty: refuse(definition.params[0], "a result")
  var w = Writer(kernel: state, output: newStmtList(), inlined: @[kernel])
  w.output.add quote do:
    var `state` = Draft(builder: newBuilder(name = `name`))
    `state`.code = `state`.builder.addKernel(`name`)
  w.returned = w.label
  for index, symbol in definition.parameters: w.bindings.add w.bindParameter(symbol, index)
  discard w.translate(definition.body)
  w.place w.returned
  w.emit "ret"
  newBlockStmt w.output.add(quote do: `state`.builder.finish)

macro onDevice*(threadCount: int; call: typed) =
  ## Runs a call such as `saxpy(2, x, y)` in at least that many threads, and waits. Arrays are copied.
  if call.kind notin CallNodes: error("expected a call", call)
  let (kernel, name) = (call[0], newLit(call[0].strVal))
  result = newCall(bindSym"launch", quote do: jit(toModule(`kernel`)).kernel(`name`))
  for index, symbol in kernel.getImpl.parameters:
    var argument = call[index + 1]
    while argument.kind in {nnkHiddenAddr, nnkHiddenDeref, nnkHiddenStdConv}: argument = argument[^1]
    if symbol.plain.typeKind != ntyOpenArray: result.add argument
    else: result.add(newCall(if symbol.typeKind == ntyVar: bindSym"inOut" else: bindSym"input", argument),
                     newCall(bindSym"len", argument))
  result.add nnkExprEqExpr.newTree(ident"threads", newLit(64))
  result.add nnkExprEqExpr.newTree(ident"grid", quote do: max(1, (`threadCount` + 63) div 64))
