## Stage three: code that is loaded on a device, and the calls that run all the stages at once.

import std/strutils
import ./buffers, ./codes, ./devices, ./errors, ./modules, ./raw, ./sizes, ./sources
import ./private/[calls, elements, shared]

type
  Program* = object ## Code on one device, with its own copy of the variables.
    owner: Shared
    device: devices.Device
    loweredNames: seq[tuple[expression, symbol: string]]

  ProgramInfo* = object
    ptxVersion*, ptxArchitecture*, kernelCount*, variableCount*: int

  JitOptions* = object
    name*: string     ## What errors call the text.
    checked*: bool    ## On the CPU: a bad address or a race is an error.
    general*: bool    ## Compile each kernel once for any block.
    loweredPtx*: bool ## On NVIDIA: run the PTX that zl lowers, not the original.
    waveSize*: int    ## 32 or 64, on an AMD processor that has both.
    uncached*, unoptimized*: bool
    isolation*: Isolation
    lines*: Lines

  Kernel* = object ## An entry point, which keeps its program alive.
    program: Shared
    device: devices.Device
    handle: ptr ZlKernel

  KernelInfo* = object
    name*: string ## Its symbol.
    sourceName*: string ## Its name in C++, or else its symbol.
    parameterCount*, parameterBytes*, maxThreads*: int
    requiredBlock*: array[3, int] ## Its .reqntid, or zeros.
    defaultBlock*: array[3, int] ## The same, or a block that its saved code was made for.
    requiredCluster*: array[3, int] ## Its .reqnctapercluster, or zeros.
    maxClusterBlocks*: int
    needsCluster*, gridCountsClusters*: bool ## .explicitcluster and .blocksareclusters.

  ElementKind* {.pure.} = enum
    Unknown, Bool, Signed, Unsigned, Float, Bfloat, Complex, Struct

  Parameter* = object
    name*, `type`*: string ## PTX's name for one element, such as "u64". A struct is an array of "b8".
    offset*, bytes*, alignment*: int
    isArray*: bool
    sourceName*, sourceType*: string ## As C++ has them, such as "x" and "float4 const*", or "".
    isPointer*: bool
    elementKind*: ElementKind ## Of what a pointer points to, or else of the parameter itself.
    scalarBytes*, elementBytes*: int ## 4 and 16 for a float4. For a struct, its alignment and size.

  Resources* = object
    sharedBytes*, localBytes*, vectorRegisters*, scalarRegisters*: int
    specialized*: bool ## This variant serves only the block that was asked for.
    slowPath*: string  ## Why a scheduler runs its threads, or "".
    vectorSpills*, scalarSpills*: int ## On AMD: the registers' worth of values for which there was no room.
    occupancy*: int    ## Waves on one SIMD, with the block that was asked for or else 256 threads. 0 on the CPU.
    maxOccupancy*: int ## The most that a SIMD holds.

proc handle*(program: Program): ptr ZlProgram =
  result = program.owner.get(ZlProgram)
  if result == nil: fail(Status.Argument, "the program was never loaded")

proc handle*(kernel: Kernel): ptr ZlKernel =
  if kernel.handle == nil: fail(Status.Argument, "the kernel was never set")
  kernel.handle

proc device*(program: Program): devices.Device = program.device
proc device*(kernel: Kernel): lent devices.Device = kernel.device

proc adopt(program: ptr ZlProgram; device: devices.Device): Program =
  Program(owner: own(program, zl_program_free), device: device)

proc load*(code: codes.Code; device = defaultDevice()): Program =
  ## Nothing is compiled.
  var made: ptr ZlProgram
  attempt zl_program_load(device.handle, code.handle, addr made)
  adopt(made, device)

proc settings(options: JitOptions): ZlJitOptions =
  result = sized ZlJitOptions
  result.name = cText options.name
  result.checked = options.checked
  result.general = options.general
  result.lowered_ptx = options.loweredPtx
  result.wave_size = options.waveSize.fit(uint32, "waveSize")
  result.uncached = options.uncached
  result.unoptimized = options.unoptimized
  result.lines = spelled options.lines
  result.isolate options.isolation

proc jit*(ptx: string; device = defaultDevice(); options = JitOptions()): Program =
  ## Parses PTX, or LLVM's text or bitcode. A kernel is compiled, or read from the disk cache, at its first launch.
  var (settings, made) = (settings(options), (ptr ZlProgram)(nil))
  attempt zl_jit(device.handle, cstring(ptx), csize_t(ptx.len), addr settings, addr made)
  adopt(made, device)

proc jit*(module: Module; device = defaultDevice(); options = JitOptions()): Program =
  var (settings, made) = (settings(options), (ptr ZlProgram)(nil))
  attempt zl_jit_module(device.handle, module.handle, addr settings, addr made)
  adopt(made, device)

proc jit*(compilation: Compilation; device = defaultDevice(); options = JitOptions()): Program =
  result = jit(compilation.ptx, device, options)
  result.loweredNames = compilation.loweredNames

proc info*(program: Program): ProgramInfo = ProgramInfo.describe(zl_program_describe(program.handle)[])

proc kernelNames*(program: Program): seq[string] =
  listed(index, zl_program_kernel_name(program.handle, index))

proc variableNames*(program: Program): seq[string] =
  listed(index, zl_program_variable_name(program.handle, index))

proc symbol(program: Program; name: string): string =
  ## The library knows C++ names, but only the compiler knows what a name expression came to.
  for (expression, symbol) in program.loweredNames:
    if expression.replace(" ") == name.replace(" "): return symbol
  name

proc kernel*(program: Program; name: string): Kernel =
  ## Finds a kernel by its name in the PTX or in C++, or by one of the name expressions.
  let symbol = program.symbol(name)
  var found: ptr ZlKernel
  attempt zl_program_kernel(programs.handle(program), cText(symbol), addr found)
  Kernel(program: program.owner, device: program.device, handle: found)

proc variableBytes(program: Program; name: string): Buffer[uint8] =
  let symbol = program.symbol(name)
  var (address, bytes) = (pointer(nil), csize_t(0))
  attempt zl_program_variable(program.handle, cText(symbol), addr address, addr bytes)
  uint8.bufferAt(program.device, address, int bytes, program.owner)

proc checkVariable(program: Program; name: string; given: Element) =
  let symbol = program.symbol(name)
  var info: ptr ZlParameterInfo
  attempt zl_program_variable_type(program.handle, cText(symbol), addr info)
  if not info.takes(given):
    fail(Status.Argument, "the variable " & name & " holds " & info.wanted & ", not " & $given.name &
         ": to reinterpret it, take it as uint8 and use view")

proc variable*[T](program: Program; name: string; _: typedesc[T]): Buffer[T] =
  ## Gives a __device__, __constant__ or __managed__ variable as a buffer, which keeps the program alive.
  ## `T` must suit its type, or be uint8 for its bytes.
  result = program.variableBytes(name).view(T)
  when T isnot uint8: program.checkVariable(name, element(T))

proc info*(kernel: Kernel): KernelInfo = KernelInfo.describe(zl_kernel_describe(programs.handle(kernel))[])

proc parameters*(kernel: Kernel): seq[Parameter] =
  for index in 0 ..< kernel.info.parameterCount:
    result.add Parameter.describe(zl_kernel_parameter(kernel.handle, csize_t index)[])

proc prepare*(kernel: Kernel; threads = default(Dim3)): Resources =
  ## Compiles now what the first launch with this block would. The default is the variant for any block.
  var resources = sized ZlResources
  attempt zl_kernel_prepare(kernel.handle, (if threads[0] == 0: nil else: threads.start), addr resources)
  Resources.describe(resources)

proc resources*(kernel: Kernel): Resources =
  ## What the variant for any block uses. For a large kernel that is not compiled yet, these are bounds.
  var found = sized ZlResources
  attempt zl_kernel_resources(kernel.handle, addr found)
  Resources.describe(found)

proc emit*(kernel: Kernel; format: Format; threads = default(Dim3)): string =
  ## The variant that runs with this block, or the one that was made last. `Object` is what the device loaded,
  ## and `Assembly` its instructions, with their source lines.
  var output: ptr ZlBytes
  let sizes = if threads[0] == 0: nil else: threads.start
  attempt zl_kernel_emit(kernel.handle, sizes, ZlFormat(ord format), addr output)
  take output

proc occupancy*(kernel: Kernel; threads: int; sharedBytes = 0): int =
  ## How many blocks of that many threads one multiprocessor runs at once.
  let (threads, sharedBytes) = (threads.fit(uint32, "threads"), sharedBytes.fit(csize_t, "sharedBytes"))
  var blocks: uint32
  attempt zl_kernel_occupancy(kernel.handle, threads, sharedBytes, addr blocks)
  int blocks

proc clusterOccupancy*(kernel: Kernel; threads, blocks: int; sharedBytes = 0): int =
  ## How many clusters of that many such blocks the whole device runs at once.
  let (threads, blocks) = (threads.fit(uint32, "threads"), blocks.fit(uint32, "blocks"))
  let sharedBytes = sharedBytes.fit(csize_t, "sharedBytes")
  var clusters: uint32
  attempt zl_kernel_cluster_occupancy(kernel.handle, threads, sharedBytes, blocks, addr clusters)
  int clusters
