## Describes Nim's types in the terms in which the library describes a kernel's parameters.

import std/[complex, typetraits]
import ../raw

type Element* = object ## A record whose fields have one type has that type's kind.
  kind*: ZlElementKind
  scalarBytes*, bytes*: int
  name*: cstring

proc element*(T: typedesc): Element =
  template number(itsKind: ZlElementKind): Element = Element(kind: itsKind, scalarBytes: sizeof(T))
  when T is distinct: result = element(distinctBase(T))
  elif T is bool: result = number ZL_ELEMENT_BOOL
  elif T is SomeFloat: result = number ZL_ELEMENT_FLOAT
  elif T is SomeSignedInt | enum: result = number ZL_ELEMENT_SIGNED
  elif T is SomeUnsignedInt | char | pointer | ptr: result = number ZL_ELEMENT_UNSIGNED
  elif T is Complex: result = Element(kind: ZL_ELEMENT_COMPLEX, scalarBytes: sizeof(T) div 2)
  elif T is array: result = element(typeof(default(T)[low(T)]))
  elif T is object | tuple:
    var (fieldBytes, isUniform) = (0, true)
    let sample = create(T) # It may be too large for the stack.
    for field in sample[].fields:
      let inner = element(typeof(field))
      if fieldBytes == 0: result = inner
      if (inner.kind, inner.scalarBytes) != (result.kind, result.scalarBytes): isUniform = false
      fieldBytes += sizeof(field)
    dealloc(sample)
    if not isUniform or fieldBytes != sizeof(T):
      result = Element(kind: ZL_ELEMENT_STRUCT, scalarBytes: alignof(T))
  const name = $T
  result.bytes = sizeof(T)
  result.name = cstring(name)

proc takes*(parameter: ptr ZlParameterInfo; given: Element): bool =
  # Nim has no 16-bit float, so the bits of a __half travel as integers.
  let isHalf = parameter.element_kind == ZL_ELEMENT_FLOAT and given.scalarBytes == 2
  let kind = if isHalf and given.kind != ZL_ELEMENT_STRUCT: ZL_ELEMENT_FLOAT else: given.kind
  zl_parameter_takes(parameter, kind, uint32 given.scalarBytes, uint32 given.bytes)

proc wanted*(parameter: ptr ZlParameterInfo): string =
  ## What the parameter takes, as Nim names it.
  let bits = $(8 * parameter.scalar_bytes)
  if parameter.element_kind == ZL_ELEMENT_BOOL: "bool"
  elif parameter.element_kind == ZL_ELEMENT_SIGNED: "int" & bits
  elif parameter.element_kind == ZL_ELEMENT_UNSIGNED: "uint" & bits
  elif parameter.element_kind == ZL_ELEMENT_STRUCT: "objects of " & $parameter.element_bytes & " bytes"
  elif parameter.element_kind == ZL_ELEMENT_BFLOAT: "the bits of bfloat16 as uint16"
  elif parameter.scalar_bytes == 2: "the bits of __half as uint16"
  else: "float" & bits
