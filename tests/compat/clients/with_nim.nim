## Writes PTX for adding numbers of any width, and runs it through the driver API with no word of zl.
import std/[random, strformat]

{.push cdecl, importc, dynlib: "libcuda.so".}
proc cuInit(flags: cuint): cint
proc cuCtxCreate_v2(context: var pointer, flags: cuint, device: cint): cint
proc cuModuleLoadData(module: var pointer, image: cstring): cint
proc cuModuleGetFunction(function: var pointer, module: pointer, name: cstring): cint
proc cuMemAlloc_v2(address: var uint64, bytes: csize_t): cint
proc cuMemcpyHtoD_v2(to: uint64, source: pointer, bytes: csize_t): cint
proc cuMemcpyDtoH_v2(to: pointer, source: uint64, bytes: csize_t): cint
proc cuLaunchKernel(function: pointer, gridX, gridY, gridZ, blockX, blockY, blockZ, shared: cuint,
                    stream, arguments, extra: pointer): cint
proc cuCtxDestroy(context: pointer): cint
{.pop.}

const
  limbs = 12
  threads = 50

proc adder(): string =
  result = &""".version 7.0
.target sm_52
.address_size 64
.visible .entry add(.param .u64 numbers) {{
.reg .b32 %a, %b; .reg .b64 %at;
ld.param.u64 %at, [numbers]; mov.u32 %a, %tid.x; mad.wide.u32 %at, %a, {8 * limbs}, %at;
"""
  for i in 0 ..< limbs:
    let operation = if i == 0: "add.cc" else: "addc.cc"
    result.add &"ld.global.u32 %a, [%at+{4 * i}]; ld.global.u32 %b, [%at+{4 * (limbs + i)}];\n"
    result.add &"{operation}.u32 %a, %a, %b; st.global.u32 [%at+{4 * i}], %a;\n"
  result.add "ret; }\n"

var
  before, after: array[threads, array[2, array[limbs, uint32]]]
  context, module, function: pointer
  address: uint64
  arguments = [address.addr]
for pair in before.mitems:
  for number in pair.mitems:
    for limb in number.mitems: limb = rand(uint32)

doAssert cuInit(0) == 0 and cuCtxCreate_v2(context, 0, 0) == 0
doAssert cuModuleLoadData(module, adder().cstring) == 0 and cuModuleGetFunction(function, module, "add") == 0
doAssert cuMemAlloc_v2(address, csize_t sizeof(before)) == 0
doAssert cuMemcpyHtoD_v2(address, before.addr, csize_t sizeof(before)) == 0
doAssert cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, nil, arguments.addr, nil) == 0
doAssert cuMemcpyDtoH_v2(after.addr, address, csize_t sizeof(after)) == 0
doAssert cuCtxDestroy(context) == 0

for thread in 0 ..< threads:
  var sum = 0'u64
  for i in 0 ..< limbs:
    sum = (sum shr 32) + before[thread][0][i] + before[thread][1][i]
    doAssert after[thread][0][i] == uint32(sum and 0xffffffff'u64)
echo "passed"
