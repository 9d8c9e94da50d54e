## Calls the C API, and converts what goes in and out.

import std/[macros, strutils]
import ../errors, ../raw

proc fail*(status: Status; message: string) {.noreturn.} =
  raise (ref ZlException)(status: status, msg: message, message: message)

proc raiseAndFree(error: ptr ZlError) {.noreturn.} =
  let exception = toException(error)
  zl_error_free(error)
  raise exception

macro attempt*(call: untyped) =
  ## Adds the error as the call's last argument, and raises it.
  let error = genSym(nskVar, "error")
  call.add newCall("addr", error)
  quote do:
    var `error`: ptr ZlError
    if `call` != ZL_OK: raiseAndFree(`error`)

proc sized*(T: typedesc): T =
  result.size = csize_t sizeof(T)

proc fit*[T: SomeInteger](value: int; _: typedesc[T]; what: string): T =
  ## Unlike a conversion, it checks in every build.
  if (T is SomeUnsignedInt and value < 0) or int(cast[T](value)) != value:
    fail(Status.Argument, what & " cannot be " & $value)
  cast[T](value)

proc cText*(text: string): cstring =
  ## Borrows the string. Empty is NULL, which takes an option's default.
  if '\0' in text: fail(Status.Argument, text.escape & " holds a NUL character")
  if text == "": nil else: cstring(text)

proc parseOptions*(name: string): ZlParseOptions =
  result = sized ZlParseOptions
  result.name = cText name

proc start*[T](items: openArray[T]): ptr T =
  if items.len == 0: nil else: unsafeAddr items[0]

proc copyBytes*(data: pointer; size: SomeInteger): string =
  result = newString(int size)
  if size > 0: copyMem(addr result[0], data, int size)

proc take*(bytes: ptr ZlBytes): string =
  result = copyBytes(zl_bytes_data(bytes), zl_bytes_size(bytes))
  zl_bytes_free(bytes)

template listed*(index, name: untyped): seq[string] =
  ## Collects `name` for each index, until it is NULL.
  var names: seq[string]
  var index {.inject.}: csize_t
  while not name.isNil:
    names.add $name
    inc index
  names

proc convert[A, B](to: var A; source: B) =
  when A is string and B is array: to = $cast[cstring](unsafeAddr source[0])
  elif A is string: to = $source
  elif A is array:
    for index, item in source: convert(to[index], item)
  elif A is enum: to = if int(source) in ord(A.low) .. ord(A.high): A(source) else: A.Unknown
  elif A is set:
    for item in typeof(to.items):
      if (source shr ord(item) and 1) != 0: to.incl item
  else: to = A(source)

proc describe*[S](T: typedesc; source: S): T =
  ## Fills an object from the C struct's fields of the same names.
  ## An enum has C's numbers, and `Unknown` comes before them so that it can grow.
  for name, field in result.fieldPairs:
    for cName, sourceField in source.fieldPairs:
      when cmpIgnoreStyle(name, cName) == 0 and sourceField isnot ptr and sourceField isnot pointer:
        convert(field, sourceField)

proc byteCount*(T: typedesc; len: int): int =
  ## The size of a buffer of that length, which must be possible.
  if len < 0 or len > int.high div max(sizeof(T), 1):
    fail(Status.Argument, "a buffer cannot have the length " & $len)
  len * sizeof(T)

proc borrowing*[S](T: typedesc; source: S): T =
  ## The reverse of `describe`. The struct points into the strings of `source`.
  result = sized T
  for cName, field in result.fieldPairs:
    for nimName, value in source.fieldPairs:
      when cmpIgnoreStyle(nimName, cName) == 0 and field isnot ptr:
        when value is string: field = cText(value)
        elif value is array:
          for index, item in value: field[index] = item.fit(typeof(field[0]), nimName)
        elif value is bool | int64: field = value
        else: field = ord(value).fit(typeof(field), nimName)
