## The whole C API.
##
## Written by bindings/generate.py from the headers in include/zl, which document it. Do not edit.

include ./private/linking

type
  ZlError* = object
  ZlBytes* = object
  ZlModule* = object
  ZlBuilder* = object
  ZlCode* = object
  ZlDevice* = object
  ZlStream* = object
  ZlEvent* = object
  ZlProgram* = object
  ZlKernel* = object
  ZlMemoryPool* = object
  ZlDiagnosis* = object
  ZlFlow* = object
  ZlPhysical* = object
  ZlPeering* = object
  ZlGraph* = object
  ZlNode* = object
  ZlInstance* = object
  ZlImage* = object
  ZlOps* = object
  ZlPlan* = object
  ZlGenerator* = object
  ZlProfile* = object
  ZlTimer* = object
  ZlCompilation* = object
  ZlTextureArray* = object
  ZlTexture* = object
  ZlStatus* = cint
  ZlLogLevel* = cint
  ZlLinkage* = cint
  ZlOperandKind* = cint
  ZlPosition* = cint
  ZlDeviceKind* = cint
  ZlHardware* = cint
  ZlLimit* = cint
  ZlMemoryKind* = cint
  ZlElementKind* = cint
  ZlArgKind* = cint
  ZlVerdict* = cint
  ZlAccess* = cint
  ZlComparison* = cint
  ZlCommandKind* = cint
  ZlMismatchKind* = cint
  ZlCaptureFault* = cint
  ZlFormat* = cint
  ZlNumber* = cint
  ZlLayerPass* = cint
  ZlPrecision* = cint
  ZlTriangle* = cint
  ZlActivation* = cint
  ZlFunction* = cint
  ZlDistribution* = cint
  ZlEngine* = cint
  ZlActivity* = cint
  ZlTensorType* = cint
  ZlTraversal* = cint
  ZlSwizzle* = cint
  ZlTexelFormat* = cint
  ZlAddressing* = cint
  ZlLogFunction* = proc (a0: pointer, a1: ZlLogLevel, a2: cstring) {.cdecl, raises: [].}
  ZlInterruptFunction* = proc (a0: pointer): bool {.cdecl, raises: [].}
  ZlPrintFunction* = proc (a0: pointer, a1: cstring, a2: csize_t) {.cdecl, raises: [].}
  ZlHostFunction* = proc (a0: pointer) {.cdecl, raises: [].}
  ZlProgressFunction* = proc (a0: pointer, a1: csize_t, a2: csize_t, a3: cstring,
    a4: ptr ZlError): bool {.cdecl, raises: [].}

  ZlParseOptions* {.bycopy.} = object
    size*: csize_t
    name*: cstring

  ZlModuleInfo* {.bycopy.} = object
    size*: csize_t
    name*: cstring
    target*: cstring
    ptx_version*: uint32
    ptx_architecture*: uint32
    address_bits*: uint32
    function_count*: uint32
    variable_count*: uint32
    target_options*: cstring
    directive_count*: uint32

  ZlFunctionInfo* {.bycopy.} = object
    size*: csize_t
    name*: cstring
    file*: cstring
    line*: uint32
    column*: uint32
    linkage*: ZlLinkage
    result_count*: uint32
    parameter_count*: uint32
    variable_count*: uint32
    parameter_bytes*: uint32
    register_count*: uint32
    label_count*: uint32
    instruction_count*: uint32
    required_block*: array[3, uint32]
    max_block*: array[3, uint32]
    is_kernel*: bool
    is_defined*: bool
    attributes*: cstring
    tuning*: cstring
    required_cluster*: array[3, uint32]
    max_cluster_blocks*: uint32
    directive_count*: uint32
    alias_of*: uint32
    is_alias*: bool
    needs_cluster*: bool
    grid_counts_clusters*: bool

  ZlDeclarationInfo* {.bycopy.} = object
    size*: csize_t
    name*: cstring
    space*: cstring
    `type`*: cstring
    initial*: ptr uint8
    initial_bytes*: uint64
    bytes*: uint64
    alignment*: uint32
    offset*: uint32
    linkage*: ZlLinkage
    is_array*: bool
    is_managed*: bool
    attributes*: cstring
    source_name*: cstring
    source_type*: cstring
    lanes*: uint32
    address_count*: uint32

  ZlAddressInfo* {.bycopy.} = object
    size*: csize_t
    offset*: uint64
    addend*: int64
    index*: uint32
    shift*: uint32
    is_function*: bool
    is_generic*: bool
    is_byte*: bool

  ZlDirectiveInfo* {.bycopy.} = object
    size*: csize_t
    text*: cstring
    file*: cstring
    inlined_file*: cstring
    function_name*: cstring
    line*: uint32
    column*: uint32
    inlined_line*: uint32
    inlined_column*: uint32
    instruction*: uint32
    is_inlined*: bool

  ZlRegisterInfo* {.bycopy.} = object
    size*: csize_t
    name*: cstring
    `type`*: cstring

  ZlLabelInfo* {.bycopy.} = object
    size*: csize_t
    name*: cstring
    instruction*: uint32

  ZlInstructionInfo* {.bycopy.} = object
    size*: csize_t
    opcode*: cstring
    mnemonic*: cstring
    guard*: cstring
    source_file*: cstring
    source_line*: uint32
    source_column*: uint32
    line*: uint32
    column*: uint32
    guard_register*: uint32
    operand_count*: uint32
    guard_is_negated*: bool

  ZlOperandInfo* {.bycopy.} = object
    size*: csize_t
    name*: cstring
    `type`*: cstring
    space*: cstring
    value*: int64
    kind*: ZlOperandKind
    index*: uint32
    element_count*: uint32
    selector*: array[8, char]
    is_address*: bool
    is_negated*: bool
    is_written*: bool
    suffix*: cstring

  ZlBuilderOptions* {.bycopy.} = object
    size*: csize_t
    name*: cstring
    target*: cstring
    ptx_version*: uint32
    address_bits*: uint32

  ZlOperandSpec* {.bycopy.} = object
    kind*: ZlOperandKind
    index*: uint32
    value*: int64
    real*: float64
    name*: cstring
    `type`*: cstring
    selector*: cstring
    elements*: ptr ZlOperandSpec
    element_count*: uint32
    is_address*: bool
    is_negated*: bool
    is_real*: bool

  ZlDeviceInfo* {.bycopy.} = object
    size*: csize_t
    kind*: ZlDeviceKind
    index*: uint32
    name*: cstring
    product*: cstring
    target*: cstring
    pci_bus_id*: cstring
    uuid*: array[16, uint8]
    memory_bytes*: uint64
    multiprocessors*: uint32
    clock_khz*: uint32
    wave_size*: uint32
    max_threads*: uint32
    max_block*: array[3, uint32]
    max_grid*: array[3, uint32]
    max_shared_bytes*: uint32
    max_threads_per_multiprocessor*: uint32
    l2_cache_bytes*: uint32
    runtime_version*: uint32
    integrated*: bool
    managed_memory*: bool
    cooperative_launch*: bool
    mapping_granularity*: uint64
    shares_memory*: bool
    stream_values*: bool
    max_backed_shared_bytes*: uint64
    max_cluster_blocks*: uint32
    hardware*: uint64

  ZlMemoryInfo* {.bycopy.} = object
    size*: csize_t
    device*: ptr ZlDevice
    kind*: ZlMemoryKind
    start*: pointer
    device_start*: pointer
    bytes*: csize_t
    id*: uint64
    pool*: ptr ZlMemoryPool
    user*: pointer
    user_flags*: uint64

  ZlStreamOptions* {.bycopy.} = object
    size*: csize_t
    priority*: int32
    independent*: bool

  ZlEventOptions* {.bycopy.} = object
    size*: csize_t
    untimed*: bool

  ZlProgramInfo* {.bycopy.} = object
    size*: csize_t
    device*: ptr ZlDevice
    ptx_version*: uint32
    ptx_architecture*: uint32
    kernel_count*: uint32
    variable_count*: uint32

  ZlKernelInfo* {.bycopy.} = object
    size*: csize_t
    name*: cstring
    program*: ptr ZlProgram
    parameter_count*: uint32
    parameter_bytes*: uint32
    required_block*: array[3, uint32]
    max_threads*: uint32
    source_name*: cstring
    default_block*: array[3, uint32]
    required_cluster*: array[3, csize_t]
    max_cluster_blocks*: uint32
    needs_cluster*: bool
    grid_counts_clusters*: bool

  ZlParameterInfo* {.bycopy.} = object
    size*: csize_t
    name*: cstring
    `type`*: cstring
    offset*: uint32
    bytes*: uint32
    alignment*: uint32
    is_array*: bool
    source_name*: cstring
    source_type*: cstring
    element_kind*: ZlElementKind
    scalar_bytes*: uint32
    element_bytes*: uint32
    is_pointer*: bool

  ZlResources* {.bycopy.} = object
    size*: csize_t
    shared_bytes*: uint32
    local_bytes*: uint32
    vector_registers*: uint32
    scalar_registers*: uint32
    specialized*: bool
    slow_path*: cstring
    vector_spills*: uint32
    scalar_spills*: uint32
    occupancy*: uint32
    max_occupancy*: uint32

  ZlLaunchOptions* {.bycopy.} = object
    size*: csize_t
    grid*: array[3, uint32]
    `block`*: array[3, uint32]
    shared_bytes*: csize_t
    stream*: ptr ZlStream
    cooperative*: bool
    cluster*: array[3, csize_t]

  ZlArg* {.bycopy.} = object
    data*: pointer
    bytes*: csize_t
    kind*: ZlArgKind

  ZlFindingInfo* {.bycopy.} = object
    size*: csize_t
    topic*: cstring
    verdict*: ZlVerdict
    text*: cstring
    advice*: cstring

  ZlDiagnoseOptions* {.bycopy.} = object
    size*: csize_t
    root*: cstring

  ZlBlockInfo* {.bycopy.} = object
    size*: csize_t
    successors*: ptr uint32
    predecessors*: ptr uint32
    successor_count*: uint32
    predecessor_count*: uint32
    first_instruction*: uint32
    instruction_count*: uint32
    leaves*: bool

  ZlMemoryPoolOptions* {.bycopy.} = object
    size*: csize_t
    limit_bytes*: uint64
    keep_bytes*: uint64
    same_stream_only*: bool

  ZlMemoryPoolUsage* {.bycopy.} = object
    size*: csize_t
    used_bytes*: uint64
    reserved_bytes*: uint64
    peak_used_bytes*: uint64
    peak_reserved_bytes*: uint64

  ZlPhysicalOptions* {.bycopy.} = object
    size*: csize_t
    exportable*: bool

  ZlPhysicalInfo* {.bycopy.} = object
    size*: csize_t
    device*: ptr ZlDevice
    bytes*: csize_t
    exportable*: bool

  ZlTicket* {.bycopy.} = object
    bytes*: array[64, uint8]

  ZlPeerInfo* {.bycopy.} = object
    size*: csize_t
    can_access*: bool
    native_atomics*: bool
    rank*: int32

  ZlValueStep* {.bycopy.} = object
    address*: pointer
    bytes*: csize_t
    value*: uint64
    waits*: bool
    comparison*: ZlComparison

  ZlCommand* {.bycopy.} = object
    size*: csize_t
    kind*: ZlCommandKind
    kernel*: ptr ZlKernel
    grid*: array[3, uint32]
    `block`*: array[3, uint32]
    shared_bytes*: csize_t
    cooperative*: bool
    args*: pointer
    arg_bytes*: csize_t
    arg_pointers*: ptr pointer
    to*: pointer
    `from`*: pointer
    bytes*: csize_t
    row_count*: csize_t
    layer_count*: csize_t
    to_pitch*: csize_t
    from_pitch*: csize_t
    to_layer_pitch*: csize_t
    from_layer_pitch*: csize_t
    pattern*: uint32
    pattern_bytes*: uint32
    function*: ZlHostFunction
    user*: pointer
    event*: ptr ZlEvent
    graph*: ptr ZlGraph
    device*: ptr ZlDevice
    note*: pointer
    note_bytes*: csize_t
    steps*: ptr ZlValueStep
    step_count*: csize_t
    cluster*: array[3, csize_t]

  ZlGraphInfo* {.bycopy.} = object
    size*: csize_t
    id*: uint64
    node_count*: csize_t
    edge_count*: csize_t
    memory_node_count*: csize_t
    is_capturing*: bool
    user*: pointer

  ZlNodeInfo* {.bycopy.} = object
    size*: csize_t
    id*: uint64
    graph*: ptr ZlGraph
    command*: ptr ZlCommand
    dependencies*: ptr ptr ZlNode
    dependency_count*: csize_t
    dependents*: ptr ptr ZlNode
    dependent_count*: csize_t

  ZlGraphMemoryInfo* {.bycopy.} = object
    size*: csize_t
    bytes*: uint64
    greatest_bytes*: uint64

  ZlInstanceOptions* {.bycopy.} = object
    size*: csize_t
    free_on_launch*: bool

  ZlMismatch* {.bycopy.} = object
    size*: csize_t
    kind*: ZlMismatchKind
    node*: ptr ZlNode
    dependency*: ptr ZlNode

  ZlCaptureInfo* {.bycopy.} = object
    size*: csize_t
    id*: uint64
    graph*: ptr ZlGraph
    last_nodes*: ptr ptr ZlNode
    last_count*: csize_t
    is_origin*: bool
    is_invalid*: bool

  ZlImageInfo* {.bycopy.} = object
    size*: csize_t
    module_count*: uint32
    has_device_code*: bool
    static_runtime*: bool

  ZlIrOptions* {.bycopy.} = object
    size*: csize_t
    name*: cstring
    architecture*: cstring
    unoptimized*: bool
    uncached*: bool
    isolated*: bool
    time_limit_milliseconds*: uint32
    memory_limit_bytes*: uint64

  ZlLowerOptions* {.bycopy.} = object
    size*: csize_t
    target*: cstring
    kernel*: cstring
    `block`*: array[3, uint32]
    wave_size*: uint32
    unoptimized*: bool
    checked*: bool
    isolated*: bool
    time_limit_milliseconds*: uint32
    memory_limit_bytes*: uint64
    dump_after*: cstring
    skip_passes*: cstring
    verify_each*: bool
    lines*: cstring

  ZlPassInfo* {.bycopy.} = object
    size*: csize_t
    name*: cstring
    summary*: cstring
    required*: bool
    optimizes*: bool

  ZlJitOptions* {.bycopy.} = object
    size*: csize_t
    name*: cstring
    checked*: bool
    unoptimized*: bool
    general*: bool
    uncached*: bool
    lowered_ptx*: bool
    wave_size*: uint32
    isolated*: bool
    time_limit_milliseconds*: uint32
    memory_limit_bytes*: uint64
    lines*: cstring

  ZlCacheInfo* {.bycopy.} = object
    size*: csize_t
    entry_count*: uint64
    bytes*: uint64
    limit_bytes*: uint64

  ZlView* {.bycopy.} = object
    data*: pointer
    `type`*: ZlNumber
    rank*: uint32
    shape*: array[8, int64]
    strides*: array[8, int64]

  ZlFactor* {.bycopy.} = object
    real*: float64
    imaginary*: float64
    address*: pointer
    `type`*: ZlNumber

  ZlProduct* {.bycopy.} = object
    size*: csize_t
    a*: ZlView
    b*: ZlView
    c*: ZlView
    `out`*: ZlView
    alpha*: ZlFactor
    beta*: ZlFactor
    bias*: ZlView
    saved*: ZlView
    activation*: ZlActivation
    precision*: ZlPrecision
    triangle*: ZlTriangle
    conjugate_a*: bool
    conjugate_b*: bool
    real_diagonal*: bool
    indirect*: bool

  ZlConvolution* {.bycopy.} = object
    size*: csize_t
    x*: ZlView
    filter*: ZlView
    y*: ZlView
    pass*: ZlLayerPass
    padding*: array[3, int64]
    stride*: array[3, int64]
    dilation*: array[3, int64]
    alpha*: float64
    beta*: float64
    addend*: ZlView
    bias*: ZlView
    relu*: bool
    precision*: ZlPrecision

  ZlSum* {.bycopy.} = object
    size*: csize_t
    a*: ZlView
    b*: ZlView
    `out`*: ZlView
    alpha*: ZlFactor
    beta*: ZlFactor
    conjugate_a*: bool
    conjugate_b*: bool
    always_read_a*: bool
    constant*: float64

  ZlFft* {.bycopy.} = object
    size*: csize_t
    `in`*: ZlView
    `out`*: ZlView
    axis_count*: uint32
    inverse*: bool
    scale*: float64

  ZlOperand* {.bycopy.} = object
    view*: ZlView
    by_value*: bool

  ZlElementwise* {.bycopy.} = object
    size*: csize_t
    function*: ZlFunction
    inputs*: array[3, ZlOperand]
    `out`*: ZlView
    convert*: bool
    `type`*: ZlNumber

  ZlNormalization* {.bycopy.} = object
    size*: csize_t
    x*: ZlView
    y*: ZlView
    addend*: ZlView
    scale*: ZlView
    bias*: ZlView
    mean*: ZlView
    variance*: ZlView
    saved_mean*: ZlView
    saved_inverse_deviation*: ZlView
    alpha*: float64
    beta*: float64
    epsilon*: float64
    momentum*: float64
    training*: bool
    relu*: bool

  ZlNormalizationGradient* {.bycopy.} = object
    size*: csize_t
    x*: ZlView
    y_gradient*: ZlView
    scale*: ZlView
    y*: ZlView
    saved_mean*: ZlView
    saved_inverse_deviation*: ZlView
    x_gradient*: ZlView
    addend_gradient*: ZlView
    scale_gradient*: ZlView
    bias_gradient*: ZlView
    alpha*: float64
    beta*: float64
    weight_alpha*: float64
    weight_beta*: float64
    epsilon*: float64

  ZlTotal* {.bycopy.} = object
    size*: csize_t
    x*: ZlView
    `out`*: ZlView
    alpha*: float64
    beta*: float64

  ZlReduction* {.bycopy.} = object
    size*: csize_t
    join*: ZlFunction
    inputs*: array[3, ZlOperand]
    `out`*: ZlView
    function*: ZlFunction
    convert*: bool
    `type`*: ZlNumber
    skip_nans*: bool
    position*: bool
    divisor*: float64

  ZlScan* {.bycopy.} = object
    size*: csize_t
    join*: ZlFunction
    x*: ZlView
    `out`*: ZlView
    axis*: uint32
    skip_nans*: bool

  ZlSlot* {.bycopy.} = object
    words*: array[2, uint64]

  ZlDraw* {.bycopy.} = object
    size*: csize_t
    `out`*: ZlView
    distribution*: ZlDistribution
    mean*: float64
    deviation*: float64
    seed*: uint64
    counter*: uint64
    generator*: ptr ZlGenerator

  ZlProfileRow* {.bycopy.} = object
    size*: csize_t
    activity*: ZlActivity
    name*: cstring
    device*: cstring
    calls*: uint64
    milliseconds*: float64
    bytes*: uint64
    occupancy*: float64
    registers*: uint32
    is_scheduled*: bool

  ZlSourceOptions* {.bycopy.} = object
    size*: csize_t
    name*: cstring
    compiler*: cstring
    nvrtc_library*: cstring
    architecture*: cstring
    include_paths*: ptr cstring
    include_path_count*: csize_t
    defines*: ptr cstring
    define_count*: csize_t
    flags*: ptr cstring
    flag_count*: csize_t
    name_expressions*: ptr cstring
    name_expression_count*: csize_t
    relocatable*: bool
    uncached*: bool

  ZlTensorMap* {.bycopy.} = object
    opaque*: array[16, uint64]

  ZlTensorMapOptions* {.bycopy.} = object
    size*: csize_t
    address*: pointer
    `type`*: ZlTensorType
    rank*: uint32
    shape*: array[5, uint64]
    strides*: array[4, uint64]
    steps*: array[5, uint32]
    traversal*: ZlTraversal
    box*: array[5, uint32]
    channels*: uint32
    pixels*: uint32
    lower*: array[3, int32]
    upper*: array[3, int32]
    swizzle*: ZlSwizzle
    interleave_bytes*: uint32
    promotion_bytes*: uint32
    fills_nan*: bool

  ZlTextureLayout* {.bycopy.} = object
    size*: csize_t
    format*: ZlTexelFormat
    channels*: uint32
    width*: uint32
    height*: uint32
    depth*: uint32
    layers*: uint32
    levels*: uint32
    cube*: bool

  ZlTextureLevel* {.bycopy.} = object
    size*: csize_t
    start*: pointer
    pitch*: csize_t
    row_bytes*: csize_t
    row_count*: uint32
    slice_count*: uint32
    width*: uint32
    height*: uint32
    depth*: uint32
    element_bytes*: uint32

  ZlTextureOptions* {.bycopy.} = object
    size*: csize_t
    array*: ptr ZlTextureArray
    first_level*: uint32
    first_layer*: uint32
    memory*: pointer
    pitch*: csize_t
    layout*: ptr ZlTextureLayout
    surface*: bool
    normalized_coordinates*: bool
    normalized_values*: bool
    srgb*: bool
    linear*: bool
    linear_levels*: bool
    seamless*: bool
    addressing*: array[3, ZlAddressing]
    border*: array[4, float32]
    level_bias*: float32
    least_level*: float32
    greatest_level*: float32
    clamps_level*: bool
    max_anisotropy*: uint32

const
  ZL_OK* = ZlStatus(0)
  ZL_ERROR_ARGUMENT* = ZlStatus(1)
  ZL_ERROR_MEMORY* = ZlStatus(2)
  ZL_ERROR_IO* = ZlStatus(3)
  ZL_ERROR_PTX* = ZlStatus(4)
  ZL_ERROR_UNSUPPORTED* = ZlStatus(5)
  ZL_ERROR_LIMIT* = ZlStatus(6)
  ZL_ERROR_NOT_FOUND* = ZlStatus(7)
  ZL_ERROR_COMPILE* = ZlStatus(8)
  ZL_ERROR_CODE* = ZlStatus(9)
  ZL_ERROR_TARGET* = ZlStatus(10)
  ZL_ERROR_NO_DEVICE* = ZlStatus(11)
  ZL_ERROR_DEVICE* = ZlStatus(12)
  ZL_ERROR_ASSERT* = ZlStatus(13)
  ZL_ERROR_TRAP* = ZlStatus(14)
  ZL_ERROR_ADDRESS* = ZlStatus(15)
  ZL_ERROR_INTERRUPTED* = ZlStatus(16)

const
  ZL_LOG_OFF* = ZlLogLevel(0)
  ZL_LOG_ERROR* = ZlLogLevel(1)
  ZL_LOG_WARNING* = ZlLogLevel(2)
  ZL_LOG_INFO* = ZlLogLevel(3)
  ZL_LOG_DEBUG* = ZlLogLevel(4)

const
  ZL_LINKAGE_INTERNAL* = ZlLinkage(0)
  ZL_LINKAGE_VISIBLE* = ZlLinkage(1)
  ZL_LINKAGE_WEAK* = ZlLinkage(2)
  ZL_LINKAGE_COMMON* = ZlLinkage(3)
  ZL_LINKAGE_EXTERN* = ZlLinkage(4)

const
  ZL_OPERAND_NONE* = ZlOperandKind(0)
  ZL_OPERAND_SINK* = ZlOperandKind(1)
  ZL_OPERAND_REGISTER* = ZlOperandKind(2)
  ZL_OPERAND_SPECIAL* = ZlOperandKind(3)
  ZL_OPERAND_IMMEDIATE* = ZlOperandKind(4)
  ZL_OPERAND_VARIABLE* = ZlOperandKind(5)
  ZL_OPERAND_LOCAL* = ZlOperandKind(6)
  ZL_OPERAND_FUNCTION* = ZlOperandKind(7)
  ZL_OPERAND_LABEL* = ZlOperandKind(8)
  ZL_OPERAND_LIST* = ZlOperandKind(9)

const
  ZL_POSITION_END* = ZlPosition(0)
  ZL_POSITION_START* = ZlPosition(1)
  ZL_POSITION_BEFORE* = ZlPosition(2)
  ZL_POSITION_AFTER* = ZlPosition(3)
  ZL_POSITION_INSTEAD* = ZlPosition(4)

const
  ZL_DEVICE_CPU* = ZlDeviceKind(0)
  ZL_DEVICE_HIP* = ZlDeviceKind(1)
  ZL_DEVICE_CUDA* = ZlDeviceKind(2)

const
  ZL_HARDWARE_MATRIX_F16* = ZlHardware(0)
  ZL_HARDWARE_MATRIX_TF32* = ZlHardware(1)
  ZL_HARDWARE_MATRIX_F64* = ZlHardware(2)
  ZL_HARDWARE_ASYNC_COPY* = ZlHardware(3)

const
  ZL_LIMIT_STACK* = ZlLimit(0)
  ZL_LIMIT_HEAP* = ZlLimit(1)
  ZL_LIMIT_PRINTF* = ZlLimit(2)
  ZL_LIMIT_LAUNCHES* = ZlLimit(3)

const
  ZL_MEMORY_DEVICE* = ZlMemoryKind(0)
  ZL_MEMORY_PINNED* = ZlMemoryKind(1)
  ZL_MEMORY_MANAGED* = ZlMemoryKind(2)
  ZL_MEMORY_REGISTERED* = ZlMemoryKind(3)
  ZL_MEMORY_VARIABLES* = ZlMemoryKind(4)
  ZL_MEMORY_MAPPED* = ZlMemoryKind(5)
  ZL_MEMORY_OPENED* = ZlMemoryKind(6)

const
  ZL_ELEMENT_UNKNOWN* = ZlElementKind(0)
  ZL_ELEMENT_BOOL* = ZlElementKind(1)
  ZL_ELEMENT_SIGNED* = ZlElementKind(2)
  ZL_ELEMENT_UNSIGNED* = ZlElementKind(3)
  ZL_ELEMENT_FLOAT* = ZlElementKind(4)
  ZL_ELEMENT_BFLOAT* = ZlElementKind(5)
  ZL_ELEMENT_COMPLEX* = ZlElementKind(6)
  ZL_ELEMENT_STRUCT* = ZlElementKind(7)

const
  ZL_ARG_VALUE* = ZlArgKind(0)
  ZL_ARG_IN* = ZlArgKind(1)
  ZL_ARG_OUT* = ZlArgKind(2)
  ZL_ARG_INOUT* = ZlArgKind(3)

const
  ZL_VERDICT_GOOD* = ZlVerdict(0)
  ZL_VERDICT_NOTE* = ZlVerdict(1)
  ZL_VERDICT_PROBLEM* = ZlVerdict(2)

const
  ZL_ACCESS_NONE* = ZlAccess(0)
  ZL_ACCESS_READ* = ZlAccess(1)
  ZL_ACCESS_WRITE* = ZlAccess(2)

const
  ZL_COMPARISON_AT_LEAST* = ZlComparison(0)
  ZL_COMPARISON_EQUAL* = ZlComparison(1)
  ZL_COMPARISON_AND* = ZlComparison(2)
  ZL_COMPARISON_NOR* = ZlComparison(3)

const
  ZL_COMMAND_EMPTY* = ZlCommandKind(0)
  ZL_COMMAND_KERNEL* = ZlCommandKind(1)
  ZL_COMMAND_COPY* = ZlCommandKind(2)
  ZL_COMMAND_FILL* = ZlCommandKind(3)
  ZL_COMMAND_CALL* = ZlCommandKind(4)
  ZL_COMMAND_RECORD* = ZlCommandKind(5)
  ZL_COMMAND_AFTER* = ZlCommandKind(6)
  ZL_COMMAND_GRAPH* = ZlCommandKind(7)
  ZL_COMMAND_ALLOCATE* = ZlCommandKind(8)
  ZL_COMMAND_FREE* = ZlCommandKind(9)
  ZL_COMMAND_VALUES* = ZlCommandKind(10)
  ZL_COMMAND_IF* = ZlCommandKind(11)
  ZL_COMMAND_WHILE* = ZlCommandKind(12)
  ZL_COMMAND_SWITCH* = ZlCommandKind(13)

const
  ZL_MISMATCH_NONE* = ZlMismatchKind(0)
  ZL_MISMATCH_SHAPE* = ZlMismatchKind(1)
  ZL_MISMATCH_COMMAND* = ZlMismatchKind(2)

const
  ZL_CAPTURE_NO_FAULT* = ZlCaptureFault(0)
  ZL_CAPTURE_UNSUPPORTED* = ZlCaptureFault(1)
  ZL_CAPTURE_INVALID* = ZlCaptureFault(2)
  ZL_CAPTURE_MERGE* = ZlCaptureFault(3)
  ZL_CAPTURE_UNMATCHED* = ZlCaptureFault(4)
  ZL_CAPTURE_UNJOINED* = ZlCaptureFault(5)
  ZL_CAPTURE_ISOLATION* = ZlCaptureFault(6)
  ZL_CAPTURE_OWN_STREAM* = ZlCaptureFault(7)
  ZL_CAPTURE_EVENT* = ZlCaptureFault(8)
  ZL_CAPTURE_STATE* = ZlCaptureFault(9)

const
  ZL_FORMAT_OBJECT* = ZlFormat(0)
  ZL_FORMAT_ASSEMBLY* = ZlFormat(1)
  ZL_FORMAT_LLVM_TEXT* = ZlFormat(2)
  ZL_FORMAT_LLVM_BITCODE* = ZlFormat(3)
  ZL_FORMAT_NVVM_TEXT* = ZlFormat(4)
  ZL_FORMAT_NVVM_BITCODE* = ZlFormat(5)

const
  ZL_NUMBER_F32* = ZlNumber(0)
  ZL_NUMBER_F64* = ZlNumber(1)
  ZL_NUMBER_F16* = ZlNumber(2)
  ZL_NUMBER_BF16* = ZlNumber(3)
  ZL_NUMBER_I8* = ZlNumber(4)
  ZL_NUMBER_I32* = ZlNumber(5)
  ZL_NUMBER_COMPLEX_F32* = ZlNumber(6)
  ZL_NUMBER_COMPLEX_F64* = ZlNumber(7)
  ZL_NUMBER_COMPLEX_F16* = ZlNumber(8)
  ZL_NUMBER_BOOL* = ZlNumber(9)
  ZL_NUMBER_I16* = ZlNumber(10)
  ZL_NUMBER_I64* = ZlNumber(11)
  ZL_NUMBER_U8* = ZlNumber(12)
  ZL_NUMBER_U16* = ZlNumber(13)
  ZL_NUMBER_U32* = ZlNumber(14)
  ZL_NUMBER_U64* = ZlNumber(15)

const
  ZL_LAYER_FORWARD* = ZlLayerPass(0)
  ZL_LAYER_INPUT_GRADIENT* = ZlLayerPass(1)
  ZL_LAYER_WEIGHT_GRADIENT* = ZlLayerPass(2)

const
  ZL_PRECISION_OF_TYPES* = ZlPrecision(0)
  ZL_PRECISION_F64* = ZlPrecision(1)
  ZL_PRECISION_F32* = ZlPrecision(2)
  ZL_PRECISION_TF32* = ZlPrecision(3)
  ZL_PRECISION_F16* = ZlPrecision(4)
  ZL_PRECISION_I32* = ZlPrecision(5)

const
  ZL_TRIANGLE_BOTH* = ZlTriangle(0)
  ZL_TRIANGLE_LOWER* = ZlTriangle(1)
  ZL_TRIANGLE_UPPER* = ZlTriangle(2)

const
  ZL_ACTIVATION_NONE* = ZlActivation(0)
  ZL_ACTIVATION_RELU* = ZlActivation(1)
  ZL_ACTIVATION_GELU* = ZlActivation(2)
  ZL_ACTIVATION_RELU_GRADIENT* = ZlActivation(3)
  ZL_ACTIVATION_GELU_GRADIENT* = ZlActivation(4)

const
  ZL_FUNCTION_COPY* = ZlFunction(0)
  ZL_FUNCTION_WHERE* = ZlFunction(1)
  ZL_FUNCTION_RANGE* = ZlFunction(2)
  ZL_FUNCTION_GATHER* = ZlFunction(3)
  ZL_FUNCTION_SCATTER* = ZlFunction(4)
  ZL_FUNCTION_ADD* = ZlFunction(5)
  ZL_FUNCTION_MULTIPLY* = ZlFunction(6)
  ZL_FUNCTION_ABSOLUTE* = ZlFunction(7)
  ZL_FUNCTION_MINIMUM* = ZlFunction(8)
  ZL_FUNCTION_MAXIMUM* = ZlFunction(9)
  ZL_FUNCTION_FMIN* = ZlFunction(10)
  ZL_FUNCTION_FMAX* = ZlFunction(11)
  ZL_FUNCTION_CLIP* = ZlFunction(12)
  ZL_FUNCTION_SUBTRACT* = ZlFunction(13)
  ZL_FUNCTION_NEGATIVE* = ZlFunction(14)
  ZL_FUNCTION_SIGN* = ZlFunction(15)
  ZL_FUNCTION_CONJUGATE* = ZlFunction(16)
  ZL_FUNCTION_SQUARE* = ZlFunction(17)
  ZL_FUNCTION_RECIPROCAL* = ZlFunction(18)
  ZL_FUNCTION_POWER* = ZlFunction(19)
  ZL_FUNCTION_SQUARED_DISTANCE* = ZlFunction(20)
  ZL_FUNCTION_FLOOR_DIVIDE* = ZlFunction(21)
  ZL_FUNCTION_REMAINDER* = ZlFunction(22)
  ZL_FUNCTION_FMOD* = ZlFunction(23)
  ZL_FUNCTION_FLOOR* = ZlFunction(24)
  ZL_FUNCTION_CEIL* = ZlFunction(25)
  ZL_FUNCTION_TRUNC* = ZlFunction(26)
  ZL_FUNCTION_EQUAL* = ZlFunction(27)
  ZL_FUNCTION_NOT_EQUAL* = ZlFunction(28)
  ZL_FUNCTION_LESS* = ZlFunction(29)
  ZL_FUNCTION_LESS_EQUAL* = ZlFunction(30)
  ZL_FUNCTION_GREATER* = ZlFunction(31)
  ZL_FUNCTION_GREATER_EQUAL* = ZlFunction(32)
  ZL_FUNCTION_ISNAN* = ZlFunction(33)
  ZL_FUNCTION_ISINF* = ZlFunction(34)
  ZL_FUNCTION_ISFINITE* = ZlFunction(35)
  ZL_FUNCTION_LOGICAL_AND* = ZlFunction(36)
  ZL_FUNCTION_LOGICAL_OR* = ZlFunction(37)
  ZL_FUNCTION_LOGICAL_XOR* = ZlFunction(38)
  ZL_FUNCTION_LOGICAL_NOT* = ZlFunction(39)
  ZL_FUNCTION_BITWISE_AND* = ZlFunction(40)
  ZL_FUNCTION_BITWISE_OR* = ZlFunction(41)
  ZL_FUNCTION_BITWISE_XOR* = ZlFunction(42)
  ZL_FUNCTION_INVERT* = ZlFunction(43)
  ZL_FUNCTION_LEFT_SHIFT* = ZlFunction(44)
  ZL_FUNCTION_RIGHT_SHIFT* = ZlFunction(45)
  ZL_FUNCTION_BITWISE_COUNT* = ZlFunction(46)
  ZL_FUNCTION_GCD* = ZlFunction(47)
  ZL_FUNCTION_LCM* = ZlFunction(48)
  ZL_FUNCTION_DIVIDE* = ZlFunction(49)
  ZL_FUNCTION_RINT* = ZlFunction(50)
  ZL_FUNCTION_SQRT* = ZlFunction(51)
  ZL_FUNCTION_EXP* = ZlFunction(52)
  ZL_FUNCTION_EXP2* = ZlFunction(53)
  ZL_FUNCTION_EXPM1* = ZlFunction(54)
  ZL_FUNCTION_LOG* = ZlFunction(55)
  ZL_FUNCTION_LOG2* = ZlFunction(56)
  ZL_FUNCTION_LOG10* = ZlFunction(57)
  ZL_FUNCTION_LOG1P* = ZlFunction(58)
  ZL_FUNCTION_SIN* = ZlFunction(59)
  ZL_FUNCTION_COS* = ZlFunction(60)
  ZL_FUNCTION_TAN* = ZlFunction(61)
  ZL_FUNCTION_ARCSIN* = ZlFunction(62)
  ZL_FUNCTION_ARCCOS* = ZlFunction(63)
  ZL_FUNCTION_ARCTAN* = ZlFunction(64)
  ZL_FUNCTION_SINH* = ZlFunction(65)
  ZL_FUNCTION_COSH* = ZlFunction(66)
  ZL_FUNCTION_TANH* = ZlFunction(67)
  ZL_FUNCTION_ARCSINH* = ZlFunction(68)
  ZL_FUNCTION_ARCCOSH* = ZlFunction(69)
  ZL_FUNCTION_ARCTANH* = ZlFunction(70)
  ZL_FUNCTION_CBRT* = ZlFunction(71)
  ZL_FUNCTION_ARCTAN2* = ZlFunction(72)
  ZL_FUNCTION_HYPOT* = ZlFunction(73)
  ZL_FUNCTION_LOGADDEXP* = ZlFunction(74)
  ZL_FUNCTION_LOGADDEXP2* = ZlFunction(75)
  ZL_FUNCTION_DEGREES* = ZlFunction(76)
  ZL_FUNCTION_RADIANS* = ZlFunction(77)
  ZL_FUNCTION_HEAVISIDE* = ZlFunction(78)
  ZL_FUNCTION_COPYSIGN* = ZlFunction(79)
  ZL_FUNCTION_SIGNBIT* = ZlFunction(80)
  ZL_FUNCTION_NEXTAFTER* = ZlFunction(81)
  ZL_FUNCTION_SPACING* = ZlFunction(82)
  ZL_FUNCTION_LDEXP* = ZlFunction(83)
  ZL_FUNCTION_MANTISSA* = ZlFunction(84)
  ZL_FUNCTION_EXPONENT* = ZlFunction(85)
  ZL_FUNCTION_FRACTION* = ZlFunction(86)
  ZL_FUNCTION_ERF* = ZlFunction(87)
  ZL_FUNCTION_ERFC* = ZlFunction(88)
  ZL_FUNCTION_GAMMA* = ZlFunction(89)
  ZL_FUNCTION_LOG_GAMMA* = ZlFunction(90)

const
  ZL_DISTRIBUTION_UNIFORM* = ZlDistribution(0)
  ZL_DISTRIBUTION_UNIFORM_POSITIVE* = ZlDistribution(1)
  ZL_DISTRIBUTION_NORMAL* = ZlDistribution(2)
  ZL_DISTRIBUTION_LOG_NORMAL* = ZlDistribution(3)
  ZL_DISTRIBUTION_POISSON* = ZlDistribution(4)
  ZL_DISTRIBUTION_BITS* = ZlDistribution(5)

const
  ZL_ENGINE_PHILOX* = ZlEngine(0)
  ZL_ENGINE_XORWOW* = ZlEngine(1)
  ZL_ENGINE_MRG32K3A* = ZlEngine(2)

const
  ZL_ACTIVITY_KERNEL* = ZlActivity(0)
  ZL_ACTIVITY_COPY* = ZlActivity(1)
  ZL_ACTIVITY_COMPILE* = ZlActivity(2)
  ZL_ACTIVITY_CALL* = ZlActivity(3)

const
  ZL_TENSOR_U8* = ZlTensorType(0)
  ZL_TENSOR_U16* = ZlTensorType(1)
  ZL_TENSOR_U32* = ZlTensorType(2)
  ZL_TENSOR_S32* = ZlTensorType(3)
  ZL_TENSOR_U64* = ZlTensorType(4)
  ZL_TENSOR_S64* = ZlTensorType(5)
  ZL_TENSOR_F16* = ZlTensorType(6)
  ZL_TENSOR_F32* = ZlTensorType(7)
  ZL_TENSOR_F64* = ZlTensorType(8)
  ZL_TENSOR_BF16* = ZlTensorType(9)
  ZL_TENSOR_F32_FTZ* = ZlTensorType(10)
  ZL_TENSOR_TF32* = ZlTensorType(11)
  ZL_TENSOR_TF32_FTZ* = ZlTensorType(12)
  ZL_TENSOR_B4* = ZlTensorType(13)
  ZL_TENSOR_B4_PADDED* = ZlTensorType(14)
  ZL_TENSOR_B6_PADDED* = ZlTensorType(15)

const
  ZL_TRAVERSAL_TILED* = ZlTraversal(0)
  ZL_TRAVERSAL_IM2COL* = ZlTraversal(1)
  ZL_TRAVERSAL_IM2COL_W* = ZlTraversal(2)
  ZL_TRAVERSAL_IM2COL_W128* = ZlTraversal(3)

const
  ZL_SWIZZLE_NONE* = ZlSwizzle(0)
  ZL_SWIZZLE_32B* = ZlSwizzle(1)
  ZL_SWIZZLE_64B* = ZlSwizzle(2)
  ZL_SWIZZLE_128B* = ZlSwizzle(3)
  ZL_SWIZZLE_128B_ATOM_32B* = ZlSwizzle(4)
  ZL_SWIZZLE_128B_ATOM_32B_FLIP_8B* = ZlSwizzle(5)
  ZL_SWIZZLE_128B_ATOM_64B* = ZlSwizzle(6)

const
  ZL_TEXEL_F32* = ZlTexelFormat(0)
  ZL_TEXEL_F16* = ZlTexelFormat(1)
  ZL_TEXEL_U8* = ZlTexelFormat(2)
  ZL_TEXEL_S8* = ZlTexelFormat(3)
  ZL_TEXEL_U16* = ZlTexelFormat(4)
  ZL_TEXEL_S16* = ZlTexelFormat(5)
  ZL_TEXEL_U32* = ZlTexelFormat(6)
  ZL_TEXEL_S32* = ZlTexelFormat(7)
  ZL_TEXEL_U10* = ZlTexelFormat(8)
  ZL_TEXEL_BC1* = ZlTexelFormat(9)
  ZL_TEXEL_BC2* = ZlTexelFormat(10)
  ZL_TEXEL_BC3* = ZlTexelFormat(11)
  ZL_TEXEL_BC4* = ZlTexelFormat(12)
  ZL_TEXEL_BC4_SIGNED* = ZlTexelFormat(13)
  ZL_TEXEL_BC5* = ZlTexelFormat(14)
  ZL_TEXEL_BC5_SIGNED* = ZlTexelFormat(15)
  ZL_TEXEL_BC6H* = ZlTexelFormat(16)
  ZL_TEXEL_BC6H_SIGNED* = ZlTexelFormat(17)
  ZL_TEXEL_BC7* = ZlTexelFormat(18)

const
  ZL_ADDRESSING_CLAMP* = ZlAddressing(0)
  ZL_ADDRESSING_BORDER* = ZlAddressing(1)
  ZL_ADDRESSING_WRAP* = ZlAddressing(2)
  ZL_ADDRESSING_MIRROR* = ZlAddressing(3)

{.push importc, cdecl.}
proc zl_version*(): cstring
proc zl_status_name*(status: ZlStatus): cstring
proc zl_error_status*(error: ptr ZlError): ZlStatus
proc zl_error_message*(error: ptr ZlError): cstring
proc zl_error_hint*(error: ptr ZlError): cstring
proc zl_error_file*(error: ptr ZlError): cstring
proc zl_error_line*(error: ptr ZlError): uint32
proc zl_error_column*(error: ptr ZlError): uint32
proc zl_error_source_line*(error: ptr ZlError): cstring
proc zl_error_text*(error: ptr ZlError): cstring
proc zl_error_free*(error: ptr ZlError)
proc zl_bytes_data*(bytes: ptr ZlBytes): cstring
proc zl_bytes_size*(bytes: ptr ZlBytes): csize_t
proc zl_bytes_free*(bytes: ptr ZlBytes)
proc zl_file_write*(path: cstring, parts: ptr pointer, sizes: ptr csize_t, count: csize_t,
    error: ptr ptr ZlError): ZlStatus
proc zl_log_set*(level: ZlLogLevel, function: ZlLogFunction, user: pointer)
proc zl_log_write*(level: ZlLogLevel, message: cstring)
proc zl_parse*(text: cstring, size: csize_t, options: ptr ZlParseOptions, module: ptr ptr ZlModule,
    error: ptr ptr ZlError): ZlStatus
proc zl_parse_file*(path: cstring, options: ptr ZlParseOptions, module: ptr ptr ZlModule,
    error: ptr ptr ZlError): ZlStatus
proc zl_module_free*(module: ptr ZlModule)
proc zl_module_print*(module: ptr ZlModule, text: ptr ptr ZlBytes, error: ptr ptr ZlError): ZlStatus
proc zl_link*(modules: ptr ptr ZlModule, count: csize_t, module: ptr ptr ZlModule,
    error: ptr ptr ZlError): ZlStatus
proc zl_module_describe*(module: ptr ZlModule): ptr ZlModuleInfo
proc zl_module_function*(module: ptr ZlModule, function: uint32, info: ptr ZlFunctionInfo,
    error: ptr ptr ZlError): ZlStatus
proc zl_module_find_function*(module: ptr ZlModule, name: cstring, function: ptr uint32,
    error: ptr ptr ZlError): ZlStatus
proc zl_module_variable*(module: ptr ZlModule, variable: uint32, info: ptr ZlDeclarationInfo,
    error: ptr ptr ZlError): ZlStatus
proc zl_function_variable*(module: ptr ZlModule, function: uint32, variable: uint32,
    info: ptr ZlDeclarationInfo, error: ptr ptr ZlError): ZlStatus
proc zl_variable_address*(module: ptr ZlModule, variable: uint32, address: uint32, info: ptr ZlAddressInfo,
    error: ptr ptr ZlError): ZlStatus
proc zl_module_directive*(module: ptr ZlModule, directive: uint32, info: ptr ZlDirectiveInfo,
    error: ptr ptr ZlError): ZlStatus
proc zl_function_directive*(module: ptr ZlModule, function: uint32, directive: uint32,
    info: ptr ZlDirectiveInfo, error: ptr ptr ZlError): ZlStatus
proc zl_function_register*(module: ptr ZlModule, function: uint32, index: uint32, info: ptr ZlRegisterInfo,
    error: ptr ptr ZlError): ZlStatus
proc zl_function_label*(module: ptr ZlModule, function: uint32, label: uint32, info: ptr ZlLabelInfo,
    error: ptr ptr ZlError): ZlStatus
proc zl_function_instruction*(module: ptr ZlModule, function: uint32, instruction: uint32,
    info: ptr ZlInstructionInfo, error: ptr ptr ZlError): ZlStatus
proc zl_instruction_print*(module: ptr ZlModule, function: uint32, instruction: uint32, text: ptr ptr ZlBytes,
    error: ptr ptr ZlError): ZlStatus
proc zl_instruction_operand*(module: ptr ZlModule, function: uint32, instruction: uint32, operand: uint32,
    info: ptr ZlOperandInfo, error: ptr ptr ZlError): ZlStatus
proc zl_operand_element*(module: ptr ZlModule, function: uint32, instruction: uint32, operand: uint32,
    element: uint32, info: ptr ZlOperandInfo, error: ptr ptr ZlError): ZlStatus
proc zl_element_coordinate*(module: ptr ZlModule, function: uint32, instruction: uint32, operand: uint32,
    element: uint32, coordinate: uint32, info: ptr ZlOperandInfo, error: ptr ptr ZlError): ZlStatus
proc zl_opcode_enumerate*(index: csize_t): cstring
proc zl_builder_create*(options: ptr ZlBuilderOptions, builder: ptr ptr ZlBuilder,
    error: ptr ptr ZlError): ZlStatus
proc zl_module_edit*(module: ptr ZlModule, options: ptr ZlBuilderOptions, builder: ptr ptr ZlBuilder,
    error: ptr ptr ZlError): ZlStatus
proc zl_builder_finish*(builder: ptr ZlBuilder, module: ptr ptr ZlModule, error: ptr ptr ZlError): ZlStatus
proc zl_builder_free*(builder: ptr ZlBuilder)
proc zl_module_extract*(module: ptr ZlModule, names: ptr cstring, count: csize_t, extracted: ptr ptr ZlModule,
    error: ptr ptr ZlError): ZlStatus
proc zl_builder_variable*(builder: ptr ZlBuilder, info: ptr ZlDeclarationInfo, variable: ptr uint32,
    error: ptr ptr ZlError): ZlStatus
proc zl_builder_address*(builder: ptr ZlBuilder, variable: uint32, info: ptr ZlAddressInfo,
    error: ptr ptr ZlError): ZlStatus
proc zl_builder_function*(builder: ptr ZlBuilder, info: ptr ZlFunctionInfo, function: ptr uint32,
    error: ptr ptr ZlError): ZlStatus
proc zl_builder_rename*(builder: ptr ZlBuilder, function: uint32, name: cstring,
    error: ptr ptr ZlError): ZlStatus
proc zl_builder_parameter*(builder: ptr ZlBuilder, function: uint32, info: ptr ZlDeclarationInfo,
    variable: ptr uint32, error: ptr ptr ZlError): ZlStatus
proc zl_builder_result*(builder: ptr ZlBuilder, function: uint32, info: ptr ZlDeclarationInfo,
    variable: ptr uint32, error: ptr ptr ZlError): ZlStatus
proc zl_builder_local*(builder: ptr ZlBuilder, function: uint32, info: ptr ZlDeclarationInfo,
    variable: ptr uint32, error: ptr ptr ZlError): ZlStatus
proc zl_builder_register*(builder: ptr ZlBuilder, function: uint32, `type`: cstring, name: cstring,
    index: ptr uint32, error: ptr ptr ZlError): ZlStatus
proc zl_builder_label*(builder: ptr ZlBuilder, function: uint32, name: cstring, label: ptr uint32,
    error: ptr ptr ZlError): ZlStatus
proc zl_builder_module_directive*(builder: ptr ZlBuilder, info: ptr ZlDirectiveInfo,
    error: ptr ptr ZlError): ZlStatus
proc zl_builder_instruction*(builder: ptr ZlBuilder, function: uint32, guard: ptr ZlOperandSpec,
    mnemonic: cstring, operands: ptr ZlOperandSpec, operand_count: csize_t, error: ptr ptr ZlError): ZlStatus
proc zl_builder_compute*(builder: ptr ZlBuilder, function: uint32, mnemonic: cstring,
    sources: ptr ZlOperandSpec, source_count: csize_t, result: ptr uint32, error: ptr ptr ZlError): ZlStatus
proc zl_builder_place*(builder: ptr ZlBuilder, function: uint32, label: uint32,
    error: ptr ptr ZlError): ZlStatus
proc zl_builder_directive*(builder: ptr ZlBuilder, function: uint32, info: ptr ZlDirectiveInfo,
    error: ptr ptr ZlError): ZlStatus
proc zl_builder_seek*(builder: ptr ZlBuilder, function: uint32, position: ZlPosition, instruction: uint32,
    error: ptr ptr ZlError): ZlStatus
proc zl_builder_remove*(builder: ptr ZlBuilder, function: uint32, instruction: uint32,
    error: ptr ptr ZlError): ZlStatus
proc zl_is_code*(data: pointer, size: csize_t): bool
proc zl_code_open*(data: pointer, size: csize_t, code: ptr ptr ZlCode, error: ptr ptr ZlError): ZlStatus
proc zl_code_open_file*(path: cstring, code: ptr ptr ZlCode, error: ptr ptr ZlError): ZlStatus
proc zl_code_save*(code: ptr ZlCode, saved: ptr ptr ZlBytes, error: ptr ptr ZlError): ZlStatus
proc zl_code_save_file*(code: ptr ZlCode, path: cstring, error: ptr ptr ZlError): ZlStatus
proc zl_code_merge*(codes: ptr ptr ZlCode, code_count: csize_t, merged: ptr ptr ZlCode,
    error: ptr ptr ZlError): ZlStatus
proc zl_code_metadata*(code: ptr ZlCode, json: ptr ptr ZlBytes, error: ptr ptr ZlError): ZlStatus
proc zl_code_object_count*(code: ptr ZlCode): csize_t
proc zl_code_object_target*(code: ptr ZlCode, index: csize_t): cstring
proc zl_code_object_data*(code: ptr ZlCode, index: csize_t, size: ptr csize_t): pointer
proc zl_code_free*(code: ptr ZlCode)
proc zl_device_enumerate*(index: csize_t): cstring
proc zl_device_open*(name: cstring, device: ptr ptr ZlDevice, error: ptr ptr ZlError): ZlStatus
proc zl_device_free*(device: ptr ZlDevice)
proc zl_device_describe*(device: ptr ZlDevice): ptr ZlDeviceInfo
proc zl_device_wait*(device: ptr ZlDevice, error: ptr ptr ZlError): ZlStatus
proc zl_device_drain*(device: ptr ZlDevice)
proc zl_device_try_drain*(device: ptr ZlDevice, error: ptr ptr ZlError): ZlStatus
proc zl_interrupt_set*(function: ZlInterruptFunction, user: pointer)
proc zl_device_memory*(device: ptr ZlDevice, free_bytes: ptr uint64, total_bytes: ptr uint64,
    error: ptr ptr ZlError): ZlStatus
proc zl_device_limit*(device: ptr ZlDevice, limit: ZlLimit): csize_t
proc zl_device_set_limit*(device: ptr ZlDevice, limit: ZlLimit, bytes: csize_t,
    error: ptr ptr ZlError): ZlStatus
proc zl_device_set_print*(device: ptr ZlDevice, function: ZlPrintFunction, user: pointer)
proc zl_memory_allocate*(device: ptr ZlDevice, kind: ZlMemoryKind, bytes: csize_t, memory: ptr pointer,
    error: ptr ptr ZlError): ZlStatus
proc zl_memory_free*(memory: pointer, error: ptr ptr ZlError): ZlStatus
proc zl_memory_set_name*(device: ptr ZlDevice, address: pointer, name: cstring,
    error: ptr ptr ZlError): ZlStatus
proc zl_memory_register*(device: ptr ZlDevice, host: pointer, bytes: csize_t, device_address: ptr pointer,
    error: ptr ptr ZlError): ZlStatus
proc zl_memory_unregister*(device: ptr ZlDevice, host: pointer, error: ptr ptr ZlError): ZlStatus
proc zl_memory_find*(address: pointer, info: ptr ZlMemoryInfo): bool
proc zl_memory_copy*(device: ptr ZlDevice, to: pointer, `from`: pointer, bytes: csize_t,
    error: ptr ptr ZlError): ZlStatus
proc zl_memory_copy_2d*(device: ptr ZlDevice, to: pointer, to_pitch: csize_t, `from`: pointer,
    from_pitch: csize_t, row_bytes: csize_t, row_count: csize_t, error: ptr ptr ZlError): ZlStatus
proc zl_memory_fill*(device: ptr ZlDevice, to: pointer, pattern: uint32, pattern_bytes: csize_t,
    bytes: csize_t, error: ptr ptr ZlError): ZlStatus
proc zl_memory_fill_2d*(device: ptr ZlDevice, to: pointer, pitch: csize_t, pattern: uint32,
    pattern_bytes: csize_t, row_bytes: csize_t, row_count: csize_t, error: ptr ptr ZlError): ZlStatus
proc zl_device_stream*(device: ptr ZlDevice): ptr ZlStream
proc zl_stream_create*(device: ptr ZlDevice, options: ptr ZlStreamOptions, stream: ptr ptr ZlStream,
    error: ptr ptr ZlError): ZlStatus
proc zl_stream_wrap*(device: ptr ZlDevice, native: pointer, stream: ptr ptr ZlStream,
    error: ptr ptr ZlError): ZlStatus
proc zl_stream_native*(stream: ptr ZlStream): pointer
proc zl_stream_free*(stream: ptr ZlStream)
proc zl_stream_wait*(stream: ptr ZlStream, error: ptr ptr ZlError): ZlStatus
proc zl_stream_is_done*(stream: ptr ZlStream, done: ptr bool, error: ptr ptr ZlError): ZlStatus
proc zl_stream_copy*(stream: ptr ZlStream, to: pointer, `from`: pointer, bytes: csize_t,
    error: ptr ptr ZlError): ZlStatus
proc zl_stream_copy_2d*(stream: ptr ZlStream, to: pointer, to_pitch: csize_t, `from`: pointer,
    from_pitch: csize_t, row_bytes: csize_t, row_count: csize_t, error: ptr ptr ZlError): ZlStatus
proc zl_stream_fill*(stream: ptr ZlStream, to: pointer, pattern: uint32, pattern_bytes: csize_t,
    bytes: csize_t, error: ptr ptr ZlError): ZlStatus
proc zl_stream_fill_2d*(stream: ptr ZlStream, to: pointer, pitch: csize_t, pattern: uint32,
    pattern_bytes: csize_t, row_bytes: csize_t, row_count: csize_t, error: ptr ptr ZlError): ZlStatus
proc zl_stream_call*(stream: ptr ZlStream, function: ZlHostFunction, user: pointer,
    error: ptr ptr ZlError): ZlStatus
proc zl_stream_after*(stream: ptr ZlStream, event: ptr ZlEvent, error: ptr ptr ZlError): ZlStatus
proc zl_event_create*(device: ptr ZlDevice, options: ptr ZlEventOptions, event: ptr ptr ZlEvent,
    error: ptr ptr ZlError): ZlStatus
proc zl_event_record*(event: ptr ZlEvent, stream: ptr ZlStream, error: ptr ptr ZlError): ZlStatus
proc zl_event_wait*(event: ptr ZlEvent, error: ptr ptr ZlError): ZlStatus
proc zl_event_is_done*(event: ptr ZlEvent, done: ptr bool, error: ptr ptr ZlError): ZlStatus
proc zl_event_elapsed*(start: ptr ZlEvent, `end`: ptr ZlEvent, milliseconds: ptr float64,
    error: ptr ptr ZlError): ZlStatus
proc zl_event_free*(event: ptr ZlEvent)
proc zl_program_load*(device: ptr ZlDevice, code: ptr ZlCode, program: ptr ptr ZlProgram,
    error: ptr ptr ZlError): ZlStatus
proc zl_program_free*(program: ptr ZlProgram)
proc zl_program_describe*(program: ptr ZlProgram): ptr ZlProgramInfo
proc zl_program_kernel_name*(program: ptr ZlProgram, index: csize_t): cstring
proc zl_program_variable_name*(program: ptr ZlProgram, index: csize_t): cstring
proc zl_program_variable*(program: ptr ZlProgram, name: cstring, address: ptr pointer, bytes: ptr csize_t,
    error: ptr ptr ZlError): ZlStatus
proc zl_program_kernel*(program: ptr ZlProgram, name: cstring, kernel: ptr ptr ZlKernel,
    error: ptr ptr ZlError): ZlStatus
proc zl_kernel_describe*(kernel: ptr ZlKernel): ptr ZlKernelInfo
proc zl_kernel_parameter*(kernel: ptr ZlKernel, index: csize_t): ptr ZlParameterInfo
proc zl_parameter_takes*(parameter: ptr ZlParameterInfo, kind: ZlElementKind, scalar_bytes: uint32,
    element_bytes: uint32): bool
proc zl_program_variable_type*(program: ptr ZlProgram, name: cstring, pointer: ptr ptr ZlParameterInfo,
    error: ptr ptr ZlError): ZlStatus
proc zl_kernel_prepare*(kernel: ptr ZlKernel, `block`: ptr uint32, resources: ptr ZlResources,
    error: ptr ptr ZlError): ZlStatus
proc zl_kernel_resources*(kernel: ptr ZlKernel, resources: ptr ZlResources, error: ptr ptr ZlError): ZlStatus
proc zl_kernel_occupancy*(kernel: ptr ZlKernel, threads: uint32, shared_bytes: csize_t, blocks: ptr uint32,
    error: ptr ptr ZlError): ZlStatus
proc zl_kernel_cluster_occupancy*(kernel: ptr ZlKernel, threads: uint32, shared_bytes: csize_t,
    blocks: uint32, clusters: ptr uint32, error: ptr ptr ZlError): ZlStatus
proc zl_run*(kernel: ptr ZlKernel, options: ptr ZlLaunchOptions, args: ptr ZlArg, arg_count: csize_t,
    error: ptr ptr ZlError): ZlStatus
proc zl_launch*(kernel: ptr ZlKernel, options: ptr ZlLaunchOptions, args: ptr ZlArg, arg_count: csize_t,
    error: ptr ptr ZlError): ZlStatus
proc zl_launch_packed*(kernel: ptr ZlKernel, options: ptr ZlLaunchOptions, args: pointer, size: csize_t,
    error: ptr ptr ZlError): ZlStatus
proc zl_launch_pointers*(kernel: ptr ZlKernel, options: ptr ZlLaunchOptions, args: ptr pointer,
    error: ptr ptr ZlError): ZlStatus
proc zl_python_launcher*(python_library: pointer, plan: pointer): pointer
proc zl_kernel_cover*(kernel: ptr ZlKernel, count: ptr uint64, options: ptr ZlLaunchOptions,
    error: ptr ptr ZlError): ZlStatus
proc zl_diagnose*(options: ptr ZlDiagnoseOptions, diagnosis: ptr ptr ZlDiagnosis,
    error: ptr ptr ZlError): ZlStatus
proc zl_diagnosis_finding*(diagnosis: ptr ZlDiagnosis, index: csize_t): ptr ZlFindingInfo
proc zl_diagnosis_free*(diagnosis: ptr ZlDiagnosis)
proc zl_function_flow*(module: ptr ZlModule, function: uint32, flow: ptr ptr ZlFlow,
    error: ptr ptr ZlError): ZlStatus
proc zl_flow_block*(flow: ptr ZlFlow, index: csize_t): ptr ZlBlockInfo
proc zl_flow_free*(flow: ptr ZlFlow)
proc zl_memory_set_user*(address: pointer, user: pointer, user_flags: uint64,
    error: ptr ptr ZlError): ZlStatus
proc zl_memory_next*(device: ptr ZlDevice, address: pointer, info: ptr ZlMemoryInfo): bool
proc zl_memory_pool_create*(device: ptr ZlDevice, options: ptr ZlMemoryPoolOptions,
    pool: ptr ptr ZlMemoryPool, error: ptr ptr ZlError): ZlStatus
proc zl_memory_pool_configure*(pool: ptr ZlMemoryPool, options: ptr ZlMemoryPoolOptions,
    error: ptr ptr ZlError): ZlStatus
proc zl_memory_pool_free*(pool: ptr ZlMemoryPool)
proc zl_memory_pool_allocate*(pool: ptr ZlMemoryPool, stream: ptr ZlStream, bytes: csize_t,
    memory: ptr pointer, error: ptr ptr ZlError): ZlStatus
proc zl_memory_pool_release*(memory: pointer, stream: ptr ZlStream, error: ptr ptr ZlError): ZlStatus
proc zl_memory_pool_trim*(pool: ptr ZlMemoryPool, keep_bytes: uint64, error: ptr ptr ZlError): ZlStatus
proc zl_memory_pool_measure*(pool: ptr ZlMemoryPool, usage: ptr ZlMemoryPoolUsage,
    error: ptr ptr ZlError): ZlStatus
proc zl_memory_pool_reset_peaks*(pool: ptr ZlMemoryPool, used: bool, reserved: bool)
proc zl_address_reserve*(device: ptr ZlDevice, bytes: csize_t, alignment: csize_t, wanted: pointer,
    address: ptr pointer, error: ptr ptr ZlError): ZlStatus
proc zl_address_free*(address: pointer, bytes: csize_t, error: ptr ptr ZlError): ZlStatus
proc zl_address_find*(address: pointer, start: ptr pointer, bytes: ptr csize_t): bool
proc zl_physical_create*(device: ptr ZlDevice, bytes: csize_t, options: ptr ZlPhysicalOptions,
    physical: ptr ptr ZlPhysical, error: ptr ptr ZlError): ZlStatus
proc zl_physical_retain*(address: pointer, physical: ptr ptr ZlPhysical, error: ptr ptr ZlError): ZlStatus
proc zl_physical_free*(physical: ptr ZlPhysical)
proc zl_physical_describe*(physical: ptr ZlPhysical): ptr ZlPhysicalInfo
proc zl_physical_export*(physical: ptr ZlPhysical, descriptor: ptr cint, error: ptr ptr ZlError): ZlStatus
proc zl_physical_import*(device: ptr ZlDevice, descriptor: cint, physical: ptr ptr ZlPhysical,
    error: ptr ptr ZlError): ZlStatus
proc zl_memory_map*(address: pointer, bytes: csize_t, physical: ptr ZlPhysical,
    error: ptr ptr ZlError): ZlStatus
proc zl_memory_unmap*(address: pointer, bytes: csize_t, error: ptr ptr ZlError): ZlStatus
proc zl_memory_set_access*(address: pointer, bytes: csize_t, device: ptr ZlDevice, access: ZlAccess,
    error: ptr ptr ZlError): ZlStatus
proc zl_memory_access*(address: pointer, device: ptr ZlDevice): ZlAccess
proc zl_memory_share*(address: pointer, ticket: ptr ZlTicket, error: ptr ptr ZlError): ZlStatus
proc zl_memory_open*(device: ptr ZlDevice, ticket: ptr ZlTicket, memory: ptr pointer,
    error: ptr ptr ZlError): ZlStatus
proc zl_memory_close*(memory: pointer, error: ptr ptr ZlError): ZlStatus
proc zl_event_create_shared*(device: ptr ZlDevice, event: ptr ptr ZlEvent, error: ptr ptr ZlError): ZlStatus
proc zl_event_share*(event: ptr ZlEvent, ticket: ptr ZlTicket, error: ptr ptr ZlError): ZlStatus
proc zl_event_open*(device: ptr ZlDevice, ticket: ptr ZlTicket, event: ptr ptr ZlEvent,
    error: ptr ptr ZlError): ZlStatus
proc zl_peer_query*(device: ptr ZlDevice, peer: ptr ZlDevice, info: ptr ZlPeerInfo,
    error: ptr ptr ZlError): ZlStatus
proc zl_peering_create*(device: ptr ZlDevice, peer: ptr ZlDevice, peering: ptr ptr ZlPeering,
    error: ptr ptr ZlError): ZlStatus
proc zl_peering_free*(peering: ptr ZlPeering)
proc zl_stream_values*(stream: ptr ZlStream, steps: ptr ZlValueStep, count: csize_t,
    error: ptr ptr ZlError): ZlStatus
proc zl_stream_submit*(stream: ptr ZlStream, command: ptr ZlCommand, error: ptr ptr ZlError): ZlStatus
proc zl_in_callback*(): bool
proc zl_graph_create*(graph: ptr ptr ZlGraph, error: ptr ptr ZlError): ZlStatus
proc zl_graph_free*(graph: ptr ZlGraph)
proc zl_graph_clone*(graph: ptr ZlGraph, clone: ptr ptr ZlGraph, error: ptr ptr ZlError): ZlStatus
proc zl_graph_find*(clone: ptr ZlGraph, original: ptr ZlNode): ptr ZlNode
proc zl_graph_describe*(graph: ptr ZlGraph): ptr ZlGraphInfo
proc zl_graph_set_user*(graph: ptr ZlGraph, user: pointer)
proc zl_graph_node*(graph: ptr ZlGraph, index: csize_t): ptr ZlNode
proc zl_graph_add*(graph: ptr ZlGraph, command: ptr ZlCommand, after: ptr ptr ZlNode, after_count: csize_t,
    node: ptr ptr ZlNode, error: ptr ptr ZlError): ZlStatus
proc zl_graph_connect*(graph: ptr ZlGraph, `from`: ptr ZlNode, to: ptr ZlNode,
    error: ptr ptr ZlError): ZlStatus
proc zl_graph_disconnect*(graph: ptr ZlGraph, `from`: ptr ZlNode, to: ptr ZlNode,
    error: ptr ptr ZlError): ZlStatus
proc zl_graph_keep*(graph: ptr ZlGraph, `object`: pointer, release: ZlHostFunction,
    error: ptr ptr ZlError): ZlStatus
proc zl_graph_drop*(graph: ptr ZlGraph, `object`: pointer)
proc zl_node_describe*(node: ptr ZlNode): ptr ZlNodeInfo
proc zl_node_set*(node: ptr ZlNode, command: ptr ZlCommand, error: ptr ptr ZlError): ZlStatus
proc zl_node_remove*(node: ptr ZlNode, error: ptr ptr ZlError): ZlStatus
proc zl_graph_memory*(device: ptr ZlDevice, reset: bool, info: ptr ZlGraphMemoryInfo,
    error: ptr ptr ZlError): ZlStatus
proc zl_is_graph_memory*(address: pointer): bool
proc zl_graph_instantiate*(graph: ptr ZlGraph, options: ptr ZlInstanceOptions, instance: ptr ptr ZlInstance,
    error: ptr ptr ZlError): ZlStatus
proc zl_instance_free*(instance: ptr ZlInstance)
proc zl_instance_launch*(instance: ptr ZlInstance, stream: ptr ZlStream, error: ptr ptr ZlError): ZlStatus
proc zl_instance_prepare*(instance: ptr ZlInstance, device: ptr ZlDevice, error: ptr ptr ZlError): ZlStatus
proc zl_instance_set*(instance: ptr ZlInstance, node: ptr ZlNode, command: ptr ZlCommand,
    error: ptr ptr ZlError): ZlStatus
proc zl_instance_command*(instance: ptr ZlInstance, node: ptr ZlNode, is_enabled: ptr bool): ptr ZlCommand
proc zl_instance_enable*(instance: ptr ZlInstance, node: ptr ZlNode, enable: bool,
    error: ptr ptr ZlError): ZlStatus
proc zl_instance_update*(instance: ptr ZlInstance, graph: ptr ZlGraph, mismatch: ptr ZlMismatch,
    error: ptr ptr ZlError): ZlStatus
proc zl_capture_begin*(stream: ptr ZlStream, graph: ptr ZlGraph, after: ptr ptr ZlNode, after_count: csize_t,
    error: ptr ptr ZlError): ZlStatus
proc zl_capture_end*(stream: ptr ZlStream, error: ptr ptr ZlError): ZlStatus
proc zl_capture_depend*(stream: ptr ZlStream, nodes: ptr ptr ZlNode, count: csize_t, replace: bool,
    error: ptr ptr ZlError): ZlStatus
proc zl_capture_invalidate*(stream: ptr ZlStream)
proc zl_capture_describe*(stream: ptr ZlStream): ptr ZlCaptureInfo
proc zl_event_is_recorded*(event: ptr ZlEvent): bool
proc zl_error_capture_fault*(error: ptr ZlError): ZlCaptureFault
proc zl_is_image*(data: pointer, size: csize_t): bool
proc zl_image_open*(data: pointer, size: csize_t, options: ptr ZlParseOptions, image: ptr ptr ZlImage,
    error: ptr ptr ZlError): ZlStatus
proc zl_image_open_file*(path: cstring, options: ptr ZlParseOptions, image: ptr ptr ZlImage,
    error: ptr ptr ZlError): ZlStatus
proc zl_image_open_loaded*(fat_binary: pointer, options: ptr ZlParseOptions, image: ptr ptr ZlImage,
    error: ptr ptr ZlError): ZlStatus
proc zl_image_free*(image: ptr ZlImage)
proc zl_image_describe*(image: ptr ZlImage): ptr ZlImageInfo
proc zl_image_is_stripped*(image: ptr ZlImage): bool
proc zl_image_library*(image: ptr ZlImage, index: csize_t): cstring
proc zl_image_module*(image: ptr ZlImage, index: csize_t, module: ptr ptr ZlModule,
    error: ptr ptr ZlError): ZlStatus
proc zl_image_link*(image: ptr ZlImage, module: ptr ptr ZlModule, error: ptr ptr ZlError): ZlStatus
proc zl_is_ir*(data: pointer, size: csize_t): bool
proc zl_parse_ir*(ir: pointer, size: csize_t, options: ptr ZlIrOptions, module: ptr ptr ZlModule,
    error: ptr ptr ZlError): ZlStatus
proc zl_parse_ir_file*(path: cstring, options: ptr ZlIrOptions, module: ptr ptr ZlModule,
    error: ptr ptr ZlError): ZlStatus
proc zl_target_enumerate*(index: csize_t): cstring
proc zl_llvm_version*(): cstring
proc zl_target_pass*(target: cstring, index: csize_t, info: ptr ZlPassInfo, error: ptr ptr ZlError): ZlStatus
proc zl_lower*(module: ptr ZlModule, options: ptr ZlLowerOptions, code: ptr ptr ZlCode,
    error: ptr ptr ZlError): ZlStatus
proc zl_emit*(module: ptr ZlModule, options: ptr ZlLowerOptions, format: ZlFormat, output: ptr ptr ZlBytes,
    error: ptr ptr ZlError): ZlStatus
proc zl_lower_llvm*(ir: pointer, size: csize_t, options: ptr ZlLowerOptions, code: ptr ptr ZlCode,
    error: ptr ptr ZlError): ZlStatus
proc zl_emit_llvm*(ir: pointer, size: csize_t, options: ptr ZlLowerOptions, format: ZlFormat,
    output: ptr ptr ZlBytes, error: ptr ptr ZlError): ZlStatus
proc zl_code_disassemble*(code: ptr ZlCode, index: csize_t, text: ptr ptr ZlBytes,
    error: ptr ptr ZlError): ZlStatus
proc zl_jit*(device: ptr ZlDevice, ptx: cstring, size: csize_t, options: ptr ZlJitOptions,
    program: ptr ptr ZlProgram, error: ptr ptr ZlError): ZlStatus
proc zl_jit_module*(device: ptr ZlDevice, module: ptr ZlModule, options: ptr ZlJitOptions,
    program: ptr ptr ZlProgram, error: ptr ptr ZlError): ZlStatus
proc zl_kernel_emit*(kernel: ptr ZlKernel, `block`: ptr uint32, format: ZlFormat, output: ptr ptr ZlBytes,
    error: ptr ptr ZlError): ZlStatus
proc zl_outline*(text: cstring, size: csize_t, options: ptr ZlParseOptions, module: ptr ptr ZlModule,
    error: ptr ptr ZlError): ZlStatus
proc zl_outline_file*(path: cstring, options: ptr ZlParseOptions, module: ptr ptr ZlModule,
    error: ptr ptr ZlError): ZlStatus
proc zl_outline_image*(image: ptr ZlImage, borrow: bool, module: ptr ptr ZlModule,
    error: ptr ptr ZlError): ZlStatus
proc zl_cache_measure*(folder: ptr ptr ZlBytes, info: ptr ZlCacheInfo, error: ptr ptr ZlError): ZlStatus
proc zl_cache_clear*(error: ptr ptr ZlError): ZlStatus
proc zl_cache_fill*(module: ptr ZlModule, options: ptr ZlLowerOptions, progress: ZlProgressFunction,
    user: pointer, error: ptr ptr ZlError): ZlStatus
proc zl_ops_open*(device: ptr ZlDevice, ops: ptr ptr ZlOps, error: ptr ptr ZlError): ZlStatus
proc zl_ops_free*(ops: ptr ZlOps)
proc zl_number_bytes*(`type`: ZlNumber): csize_t
proc zl_view_dense*(data: pointer, `type`: ZlNumber, rank: uint32, shape: ptr int64): ZlView
proc zl_ops_multiply*(ops: ptr ZlOps, stream: ptr ZlStream, product: ptr ZlProduct,
    error: ptr ptr ZlError): ZlStatus
proc zl_ops_convolve*(ops: ptr ZlOps, stream: ptr ZlStream, convolution: ptr ZlConvolution,
    error: ptr ptr ZlError): ZlStatus
proc zl_ops_add*(ops: ptr ZlOps, stream: ptr ZlStream, sum: ptr ZlSum, error: ptr ptr ZlError): ZlStatus
proc zl_ops_fft*(ops: ptr ZlOps, stream: ptr ZlStream, fft: ptr ZlFft, error: ptr ptr ZlError): ZlStatus
proc zl_ops_apply*(ops: ptr ZlOps, stream: ptr ZlStream, elementwise: ptr ZlElementwise,
    error: ptr ptr ZlError): ZlStatus
proc zl_ops_normalize*(ops: ptr ZlOps, stream: ptr ZlStream, normalization: ptr ZlNormalization,
    error: ptr ptr ZlError): ZlStatus
proc zl_ops_normalize_backward*(ops: ptr ZlOps, stream: ptr ZlStream, gradient: ptr ZlNormalizationGradient,
    error: ptr ptr ZlError): ZlStatus
proc zl_ops_total*(ops: ptr ZlOps, stream: ptr ZlStream, total: ptr ZlTotal, error: ptr ptr ZlError): ZlStatus
proc zl_ops_reduce*(ops: ptr ZlOps, stream: ptr ZlStream, reduction: ptr ZlReduction,
    error: ptr ptr ZlError): ZlStatus
proc zl_ops_scan*(ops: ptr ZlOps, stream: ptr ZlStream, scan: ptr ZlScan, error: ptr ptr ZlError): ZlStatus
proc zl_ops_plan_apply*(ops: ptr ZlOps, elementwise: ptr ZlElementwise, plan: ptr ptr ZlPlan,
    error: ptr ptr ZlError): ZlStatus
proc zl_ops_plan_reduce*(ops: ptr ZlOps, reduction: ptr ZlReduction, plan: ptr ptr ZlPlan,
    error: ptr ptr ZlError): ZlStatus
proc zl_ops_plan_scan*(ops: ptr ZlOps, scan: ptr ZlScan, plan: ptr ptr ZlPlan,
    error: ptr ptr ZlError): ZlStatus
proc zl_ops_plan_free*(plan: ptr ZlPlan)
proc zl_ops_plan_run*(plan: ptr ZlPlan, stream: ptr ZlStream, slots: ptr ZlSlot,
    error: ptr ptr ZlError): ZlStatus
proc zl_ops_draw*(ops: ptr ZlOps, stream: ptr ZlStream, draw: ptr ZlDraw, error: ptr ptr ZlError): ZlStatus
proc zl_ops_generator_create*(ops: ptr ZlOps, engine: ZlEngine, sequences: uint32,
    generator: ptr ptr ZlGenerator, error: ptr ptr ZlError): ZlStatus
proc zl_ops_generator_seed*(generator: ptr ZlGenerator, stream: ptr ZlStream, seed: uint64, offset: uint64,
    error: ptr ptr ZlError): ZlStatus
proc zl_ops_generator_free*(generator: ptr ZlGenerator)
proc zl_profile_start*(profile: ptr ptr ZlProfile, error: ptr ptr ZlError): ZlStatus
proc zl_profile_stop*(profile: ptr ZlProfile, error: ptr ptr ZlError): ZlStatus
proc zl_profile_free*(profile: ptr ZlProfile)
proc zl_profile_row_at*(profile: ptr ZlProfile, index: csize_t): ptr ZlProfileRow
proc zl_profile_table*(profile: ptr ZlProfile, text: ptr ptr ZlBytes, error: ptr ptr ZlError): ZlStatus
proc zl_profile_trace*(profile: ptr ZlProfile, json: ptr ptr ZlBytes, error: ptr ptr ZlError): ZlStatus
proc zl_timer_start*(stream: ptr ZlStream, timer: ptr ptr ZlTimer, error: ptr ptr ZlError): ZlStatus
proc zl_timer_stop*(timer: ptr ZlTimer, error: ptr ptr ZlError): ZlStatus
proc zl_timer_elapsed*(timer: ptr ZlTimer, milliseconds: ptr float64, error: ptr ptr ZlError): ZlStatus
proc zl_timer_free*(timer: ptr ZlTimer)
proc zl_source_compile*(text: cstring, size: csize_t, options: ptr ZlSourceOptions,
    compilation: ptr ptr ZlCompilation, error: ptr ptr ZlError): ZlStatus
proc zl_source_compile_file*(path: cstring, options: ptr ZlSourceOptions, compilation: ptr ptr ZlCompilation,
    error: ptr ptr ZlError): ZlStatus
proc zl_source_compiler*(options: ptr ZlSourceOptions, description: ptr ptr ZlBytes,
    error: ptr ptr ZlError): ZlStatus
proc zl_compilation_ptx*(compilation: ptr ZlCompilation): cstring
proc zl_compilation_warnings*(compilation: ptr ZlCompilation): cstring
proc zl_compilation_lowered_name*(compilation: ptr ZlCompilation, index: csize_t): cstring
proc zl_compilation_input*(compilation: ptr ZlCompilation, index: csize_t): cstring
proc zl_compilation_was_cached*(compilation: ptr ZlCompilation): bool
proc zl_compilation_free*(compilation: ptr ZlCompilation)
proc zl_tensor_map_encode*(device: ptr ZlDevice, options: ptr ZlTensorMapOptions, map: ptr ZlTensorMap,
    error: ptr ptr ZlError): ZlStatus
proc zl_tensor_map_set_address*(device: ptr ZlDevice, map: ptr ZlTensorMap, address: pointer,
    error: ptr ptr ZlError): ZlStatus
proc zl_texture_array_create*(device: ptr ZlDevice, layout: ptr ZlTextureLayout,
    array: ptr ptr ZlTextureArray, error: ptr ptr ZlError): ZlStatus
proc zl_texture_array_free*(array: ptr ZlTextureArray)
proc zl_texture_array_level*(array: ptr ZlTextureArray, index: uint32, level: ptr ZlTextureLevel,
    error: ptr ptr ZlError): ZlStatus
proc zl_texture_create*(device: ptr ZlDevice, options: ptr ZlTextureOptions, texture: ptr ptr ZlTexture,
    error: ptr ptr ZlError): ZlStatus
proc zl_texture_free*(texture: ptr ZlTexture)
proc zl_texture_handle*(texture: ptr ZlTexture): uint64
{.pop.}
