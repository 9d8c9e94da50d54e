## Generates PTX that multiplies modulo a 256- or 384-bit prime, runs it, and checks it against the CPU.
##
## Usage: modular_product 256|384

import std/[os, random, sequtils, strformat, strutils]
import zl

type Number = seq[uint32] ## Limbs, from the lowest.

const
  count = 96
  primes = {
    "256": "ffffffff00000001000000000000000000000000ffffffffffffffffffffffff", # NIST P-256
    "384": "1a0111ea397fe69a4b1ba7b6434bacd764774b84f38512bf6730d2a0f6b0f624" &
           "1eabfffeb153ffffb9feffffffffaaab"}                                  # BLS12-381

# ---- On the CPU: plain doubling and adding, which shares no method with the kernel.

proc parseNumber(hex: string): Number =
  for start in countdown(hex.len - 8, 0, 8): result.add fromHex[uint32](hex[start ..< start + 8])

proc addModulo(a, b, prime: Number): Number =
  var
    reduced: Number
    carry, borrow: int64
  for limb in 0 ..< prime.len:
    carry += int64(a[limb]) + int64(b[limb])
    result.add uint32(carry and 0xffffffff)
    borrow += int64(result[limb]) - int64(prime[limb])
    reduced.add uint32(borrow and 0xffffffff)
    (carry, borrow) = (carry shr 32, borrow shr 32)
  if carry + borrow >= 0: result = reduced

proc multiplyModulo(a, b, prime: Number): Number =
  result = newSeq[uint32](prime.len)
  for bit in countdown(32 * prime.len - 1, 0):
    result = addModulo(result, result, prime)
    if (b[bit div 32] shr (bit mod 32) and 1) == 1: result = addModulo(result, a, prime)

proc small(value: uint32; prime: Number): Number = @[value] & newSeq[uint32](prime.len - 1)

# ---- The generator: Montgomery multiplication, with carry chains.

type Generator = object
  body: string
  registerCount: int

proc line(ptx: var Generator; text: string) = ptx.body.add "    " & text & ";\n"

proc compute(ptx: var Generator; opcode: string; sources: varargs[string]): string =
  result = &"%r{ptx.registerCount}"
  inc ptx.registerCount
  ptx.line opcode & " " & result & ", " & sources.join(", ")

proc accumulate(ptx: var Generator; total: var seq[string]; number: seq[string]; factor: string) =
  ## total += number * factor: one chain for the products' low halves, and one for their high halves.
  for shift, half in ["lo", "hi"]:
    for limb, digit in number:
      let opcode = if limb == 0: "mad" else: "madc"
      total[limb + shift] = ptx.compute(&"{opcode}.{half}.cc.u32", digit, factor, total[limb + shift])
    for limb in number.len + shift ..< total.len:
      total[limb] = ptx.compute("addc.cc.u32", total[limb], "0")

proc montgomery(ptx: var Generator; a, b: seq[string]; prime: Number): seq[string] =
  ## a * b / 2^bits, modulo the prime.
  var inverse = prime[0] # Each of Newton's steps doubles the bits that are right.
  for step in 1 .. 4: inverse *= 2 - prime[0] * inverse
  var total = newSeqWith(prime.len + 2, "0")
  for factor in b:
    ptx.accumulate(total, a, factor)
    ptx.accumulate(total, prime.mapIt($it), ptx.compute("mul.lo.u32", total[0], $(0'u32 - inverse)))
    total = total[1 .. ^1] & "0"
  var reduced: seq[string]
  for limb, digit in prime:
    reduced.add ptx.compute(if limb == 0: "sub.cc.u32" else: "subc.cc.u32", total[limb], $digit)
  let sign = ptx.compute("subc.u32", total[prime.len], "0")
  for limb in 0 ..< prime.len: result.add ptx.compute("slct.u32.s32", reduced[limb], total[limb], sign)

proc generate(prime: Number): string =
  var ptx: Generator
  let thread = ptx.compute("mad.lo.u32", ["%ctaid.x", "%ntid.x", "%tid.x"].mapIt(ptx.compute("mov.u32", it)))
  for name in ["a", "b", "product"]:
    ptx.line &"ld.param.u64 %{name}, [{name}]"
    ptx.line &"mad.wide.u32 %{name}, {thread}, {4 * prime.len}, %{name}"
  var a, b: seq[string]
  for limb in 0 ..< prime.len:
    a.add ptx.compute("ld.u32", &"[%a+{4 * limb}]")
    b.add ptx.compute("ld.u32", &"[%b+{4 * limb}]")
  var scale = small(1, prime) # A second product, with 2^(2 * bits), undoes both divisions.
  for bit in 1 .. 64 * prime.len: scale = addModulo(scale, scale, prime)
  for limb, digit in ptx.montgomery(ptx.montgomery(a, b, prime), scale.mapIt($it), prime):
    ptx.line &"st.u32 [%product+{4 * limb}], {digit}"
  ".version 7.0\n.target sm_70\n.address_size 64\n" &
    ".visible .entry multiply(.param .u64 a, .param .u64 b, .param .u64 product) {\n" &
    &"    .reg .b32 %r<{ptx.registerCount}>;\n    .reg .b64 %a, %b, %product;\n" & ptx.body & "    ret;\n}\n"

# ---- The run

proc samples(prime: Number; random: var Rand): seq[Number] =
  var largest = prime
  dec largest[0]
  result = @[largest, small(random.rand(1).uint32, prime)]
  while result.len < count:
    var number = newSeqWith(prime.len, uint32(random.next and 0xffffffff'u64))
    number[^1] = number[^1] mod prime[^1]
    result.add number

proc main() =
  let chosen = primes.filterIt(@[it[0]] == commandLineParams())
  if chosen.len == 0: quit "usage: modular_product 256|384"
  let (bits, prime) = (chosen[0][0], parseNumber(chosen[0][1]))
  var random = initRand(1)
  let (a, b) = (samples(prime, random), samples(prime, random))

  let product = newBuffer[uint32](count * prime.len)
  let multiply = jit(generate(prime)).kernel("multiply")
  multiply.launch(a.concat.toBuffer, b.concat.toBuffer, product, threads = 32, grid = count div 32)

  for index, found in product.toSeq.distribute(count):
    if found != multiplyModulo(a[index], b[index], prime): quit &"product {index} is wrong"
  echo &"{count} products of {bits} bits on {multiply.device} agree with the CPU"

main()
