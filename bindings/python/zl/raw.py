"""The whole C API, through ctypes.

Written by bindings/generate.py from the headers in include/zl, which document it. Do not edit.
"""

import ctypes as c

from ._library import bind, bind_ops

# fmt: off
zl_status = c.c_int
ZL_OK = 0
ZL_ERROR_ARGUMENT = 1
ZL_ERROR_MEMORY = 2
ZL_ERROR_IO = 3
ZL_ERROR_PTX = 4
ZL_ERROR_UNSUPPORTED = 5
ZL_ERROR_LIMIT = 6
ZL_ERROR_NOT_FOUND = 7
ZL_ERROR_COMPILE = 8
ZL_ERROR_CODE = 9
ZL_ERROR_TARGET = 10
ZL_ERROR_NO_DEVICE = 11
ZL_ERROR_DEVICE = 12
ZL_ERROR_ASSERT = 13
ZL_ERROR_TRAP = 14
ZL_ERROR_ADDRESS = 15
ZL_ERROR_INTERRUPTED = 16

zl_log_level = c.c_int
ZL_LOG_OFF = 0
ZL_LOG_ERROR = 1
ZL_LOG_WARNING = 2
ZL_LOG_INFO = 3
ZL_LOG_DEBUG = 4

zl_linkage = c.c_int
ZL_LINKAGE_INTERNAL = 0
ZL_LINKAGE_VISIBLE = 1
ZL_LINKAGE_WEAK = 2
ZL_LINKAGE_COMMON = 3
ZL_LINKAGE_EXTERN = 4

zl_operand_kind = c.c_int
ZL_OPERAND_NONE = 0
ZL_OPERAND_SINK = 1
ZL_OPERAND_REGISTER = 2
ZL_OPERAND_SPECIAL = 3
ZL_OPERAND_IMMEDIATE = 4
ZL_OPERAND_VARIABLE = 5
ZL_OPERAND_LOCAL = 6
ZL_OPERAND_FUNCTION = 7
ZL_OPERAND_LABEL = 8
ZL_OPERAND_LIST = 9

zl_position = c.c_int
ZL_POSITION_END = 0
ZL_POSITION_START = 1
ZL_POSITION_BEFORE = 2
ZL_POSITION_AFTER = 3
ZL_POSITION_INSTEAD = 4

zl_device_kind = c.c_int
ZL_DEVICE_CPU = 0
ZL_DEVICE_HIP = 1
ZL_DEVICE_CUDA = 2

zl_hardware = c.c_int
ZL_HARDWARE_MATRIX_F16 = 0
ZL_HARDWARE_MATRIX_TF32 = 1
ZL_HARDWARE_MATRIX_F64 = 2
ZL_HARDWARE_ASYNC_COPY = 3

zl_limit = c.c_int
ZL_LIMIT_STACK = 0
ZL_LIMIT_HEAP = 1
ZL_LIMIT_PRINTF = 2
ZL_LIMIT_LAUNCHES = 3

zl_memory_kind = c.c_int
ZL_MEMORY_DEVICE = 0
ZL_MEMORY_PINNED = 1
ZL_MEMORY_MANAGED = 2
ZL_MEMORY_REGISTERED = 3
ZL_MEMORY_VARIABLES = 4
ZL_MEMORY_MAPPED = 5
ZL_MEMORY_OPENED = 6

zl_element_kind = c.c_int
ZL_ELEMENT_UNKNOWN = 0
ZL_ELEMENT_BOOL = 1
ZL_ELEMENT_SIGNED = 2
ZL_ELEMENT_UNSIGNED = 3
ZL_ELEMENT_FLOAT = 4
ZL_ELEMENT_BFLOAT = 5
ZL_ELEMENT_COMPLEX = 6
ZL_ELEMENT_STRUCT = 7

zl_arg_kind = c.c_int
ZL_ARG_VALUE = 0
ZL_ARG_IN = 1
ZL_ARG_OUT = 2
ZL_ARG_INOUT = 3

zl_verdict = c.c_int
ZL_VERDICT_GOOD = 0
ZL_VERDICT_NOTE = 1
ZL_VERDICT_PROBLEM = 2

zl_access = c.c_int
ZL_ACCESS_NONE = 0
ZL_ACCESS_READ = 1
ZL_ACCESS_WRITE = 2

zl_comparison = c.c_int
ZL_COMPARISON_AT_LEAST = 0
ZL_COMPARISON_EQUAL = 1
ZL_COMPARISON_AND = 2
ZL_COMPARISON_NOR = 3

zl_command_kind = c.c_int
ZL_COMMAND_EMPTY = 0
ZL_COMMAND_KERNEL = 1
ZL_COMMAND_COPY = 2
ZL_COMMAND_FILL = 3
ZL_COMMAND_CALL = 4
ZL_COMMAND_RECORD = 5
ZL_COMMAND_AFTER = 6
ZL_COMMAND_GRAPH = 7
ZL_COMMAND_ALLOCATE = 8
ZL_COMMAND_FREE = 9
ZL_COMMAND_VALUES = 10
ZL_COMMAND_IF = 11
ZL_COMMAND_WHILE = 12
ZL_COMMAND_SWITCH = 13

zl_mismatch_kind = c.c_int
ZL_MISMATCH_NONE = 0
ZL_MISMATCH_SHAPE = 1
ZL_MISMATCH_COMMAND = 2

zl_capture_fault = c.c_int
ZL_CAPTURE_NO_FAULT = 0
ZL_CAPTURE_UNSUPPORTED = 1
ZL_CAPTURE_INVALID = 2
ZL_CAPTURE_MERGE = 3
ZL_CAPTURE_UNMATCHED = 4
ZL_CAPTURE_UNJOINED = 5
ZL_CAPTURE_ISOLATION = 6
ZL_CAPTURE_OWN_STREAM = 7
ZL_CAPTURE_EVENT = 8
ZL_CAPTURE_STATE = 9

zl_format = c.c_int
ZL_FORMAT_OBJECT = 0
ZL_FORMAT_ASSEMBLY = 1
ZL_FORMAT_LLVM_TEXT = 2
ZL_FORMAT_LLVM_BITCODE = 3
ZL_FORMAT_NVVM_TEXT = 4
ZL_FORMAT_NVVM_BITCODE = 5

zl_number = c.c_int
ZL_NUMBER_F32 = 0
ZL_NUMBER_F64 = 1
ZL_NUMBER_F16 = 2
ZL_NUMBER_BF16 = 3
ZL_NUMBER_I8 = 4
ZL_NUMBER_I32 = 5
ZL_NUMBER_COMPLEX_F32 = 6
ZL_NUMBER_COMPLEX_F64 = 7
ZL_NUMBER_COMPLEX_F16 = 8
ZL_NUMBER_BOOL = 9
ZL_NUMBER_I16 = 10
ZL_NUMBER_I64 = 11
ZL_NUMBER_U8 = 12
ZL_NUMBER_U16 = 13
ZL_NUMBER_U32 = 14
ZL_NUMBER_U64 = 15

zl_layer_pass = c.c_int
ZL_LAYER_FORWARD = 0
ZL_LAYER_INPUT_GRADIENT = 1
ZL_LAYER_WEIGHT_GRADIENT = 2

zl_precision = c.c_int
ZL_PRECISION_OF_TYPES = 0
ZL_PRECISION_F64 = 1
ZL_PRECISION_F32 = 2
ZL_PRECISION_TF32 = 3
ZL_PRECISION_F16 = 4
ZL_PRECISION_I32 = 5

zl_triangle = c.c_int
ZL_TRIANGLE_BOTH = 0
ZL_TRIANGLE_LOWER = 1
ZL_TRIANGLE_UPPER = 2

zl_activation = c.c_int
ZL_ACTIVATION_NONE = 0
ZL_ACTIVATION_RELU = 1
ZL_ACTIVATION_GELU = 2
ZL_ACTIVATION_RELU_GRADIENT = 3
ZL_ACTIVATION_GELU_GRADIENT = 4

zl_function = c.c_int
ZL_FUNCTION_COPY = 0
ZL_FUNCTION_WHERE = 1
ZL_FUNCTION_RANGE = 2
ZL_FUNCTION_GATHER = 3
ZL_FUNCTION_SCATTER = 4
ZL_FUNCTION_ADD = 5
ZL_FUNCTION_MULTIPLY = 6
ZL_FUNCTION_ABSOLUTE = 7
ZL_FUNCTION_MINIMUM = 8
ZL_FUNCTION_MAXIMUM = 9
ZL_FUNCTION_FMIN = 10
ZL_FUNCTION_FMAX = 11
ZL_FUNCTION_CLIP = 12
ZL_FUNCTION_SUBTRACT = 13
ZL_FUNCTION_NEGATIVE = 14
ZL_FUNCTION_SIGN = 15
ZL_FUNCTION_CONJUGATE = 16
ZL_FUNCTION_SQUARE = 17
ZL_FUNCTION_RECIPROCAL = 18
ZL_FUNCTION_POWER = 19
ZL_FUNCTION_SQUARED_DISTANCE = 20
ZL_FUNCTION_FLOOR_DIVIDE = 21
ZL_FUNCTION_REMAINDER = 22
ZL_FUNCTION_FMOD = 23
ZL_FUNCTION_FLOOR = 24
ZL_FUNCTION_CEIL = 25
ZL_FUNCTION_TRUNC = 26
ZL_FUNCTION_EQUAL = 27
ZL_FUNCTION_NOT_EQUAL = 28
ZL_FUNCTION_LESS = 29
ZL_FUNCTION_LESS_EQUAL = 30
ZL_FUNCTION_GREATER = 31
ZL_FUNCTION_GREATER_EQUAL = 32
ZL_FUNCTION_ISNAN = 33
ZL_FUNCTION_ISINF = 34
ZL_FUNCTION_ISFINITE = 35
ZL_FUNCTION_LOGICAL_AND = 36
ZL_FUNCTION_LOGICAL_OR = 37
ZL_FUNCTION_LOGICAL_XOR = 38
ZL_FUNCTION_LOGICAL_NOT = 39
ZL_FUNCTION_BITWISE_AND = 40
ZL_FUNCTION_BITWISE_OR = 41
ZL_FUNCTION_BITWISE_XOR = 42
ZL_FUNCTION_INVERT = 43
ZL_FUNCTION_LEFT_SHIFT = 44
ZL_FUNCTION_RIGHT_SHIFT = 45
ZL_FUNCTION_BITWISE_COUNT = 46
ZL_FUNCTION_GCD = 47
ZL_FUNCTION_LCM = 48
ZL_FUNCTION_DIVIDE = 49
ZL_FUNCTION_RINT = 50
ZL_FUNCTION_SQRT = 51
ZL_FUNCTION_EXP = 52
ZL_FUNCTION_EXP2 = 53
ZL_FUNCTION_EXPM1 = 54
ZL_FUNCTION_LOG = 55
ZL_FUNCTION_LOG2 = 56
ZL_FUNCTION_LOG10 = 57
ZL_FUNCTION_LOG1P = 58
ZL_FUNCTION_SIN = 59
ZL_FUNCTION_COS = 60
ZL_FUNCTION_TAN = 61
ZL_FUNCTION_ARCSIN = 62
ZL_FUNCTION_ARCCOS = 63
ZL_FUNCTION_ARCTAN = 64
ZL_FUNCTION_SINH = 65
ZL_FUNCTION_COSH = 66
ZL_FUNCTION_TANH = 67
ZL_FUNCTION_ARCSINH = 68
ZL_FUNCTION_ARCCOSH = 69
ZL_FUNCTION_ARCTANH = 70
ZL_FUNCTION_CBRT = 71
ZL_FUNCTION_ARCTAN2 = 72
ZL_FUNCTION_HYPOT = 73
ZL_FUNCTION_LOGADDEXP = 74
ZL_FUNCTION_LOGADDEXP2 = 75
ZL_FUNCTION_DEGREES = 76
ZL_FUNCTION_RADIANS = 77
ZL_FUNCTION_HEAVISIDE = 78
ZL_FUNCTION_COPYSIGN = 79
ZL_FUNCTION_SIGNBIT = 80
ZL_FUNCTION_NEXTAFTER = 81
ZL_FUNCTION_SPACING = 82
ZL_FUNCTION_LDEXP = 83
ZL_FUNCTION_MANTISSA = 84
ZL_FUNCTION_EXPONENT = 85
ZL_FUNCTION_FRACTION = 86
ZL_FUNCTION_ERF = 87
ZL_FUNCTION_ERFC = 88
ZL_FUNCTION_GAMMA = 89
ZL_FUNCTION_LOG_GAMMA = 90

zl_distribution = c.c_int
ZL_DISTRIBUTION_UNIFORM = 0
ZL_DISTRIBUTION_UNIFORM_POSITIVE = 1
ZL_DISTRIBUTION_NORMAL = 2
ZL_DISTRIBUTION_LOG_NORMAL = 3
ZL_DISTRIBUTION_POISSON = 4
ZL_DISTRIBUTION_BITS = 5

zl_engine = c.c_int
ZL_ENGINE_PHILOX = 0
ZL_ENGINE_XORWOW = 1
ZL_ENGINE_MRG32K3A = 2

zl_activity = c.c_int
ZL_ACTIVITY_KERNEL = 0
ZL_ACTIVITY_COPY = 1
ZL_ACTIVITY_COMPILE = 2
ZL_ACTIVITY_CALL = 3

zl_tensor_type = c.c_int
ZL_TENSOR_U8 = 0
ZL_TENSOR_U16 = 1
ZL_TENSOR_U32 = 2
ZL_TENSOR_S32 = 3
ZL_TENSOR_U64 = 4
ZL_TENSOR_S64 = 5
ZL_TENSOR_F16 = 6
ZL_TENSOR_F32 = 7
ZL_TENSOR_F64 = 8
ZL_TENSOR_BF16 = 9
ZL_TENSOR_F32_FTZ = 10
ZL_TENSOR_TF32 = 11
ZL_TENSOR_TF32_FTZ = 12
ZL_TENSOR_B4 = 13
ZL_TENSOR_B4_PADDED = 14
ZL_TENSOR_B6_PADDED = 15

zl_traversal = c.c_int
ZL_TRAVERSAL_TILED = 0
ZL_TRAVERSAL_IM2COL = 1
ZL_TRAVERSAL_IM2COL_W = 2
ZL_TRAVERSAL_IM2COL_W128 = 3

zl_swizzle = c.c_int
ZL_SWIZZLE_NONE = 0
ZL_SWIZZLE_32B = 1
ZL_SWIZZLE_64B = 2
ZL_SWIZZLE_128B = 3
ZL_SWIZZLE_128B_ATOM_32B = 4
ZL_SWIZZLE_128B_ATOM_32B_FLIP_8B = 5
ZL_SWIZZLE_128B_ATOM_64B = 6

zl_texel_format = c.c_int
ZL_TEXEL_F32 = 0
ZL_TEXEL_F16 = 1
ZL_TEXEL_U8 = 2
ZL_TEXEL_S8 = 3
ZL_TEXEL_U16 = 4
ZL_TEXEL_S16 = 5
ZL_TEXEL_U32 = 6
ZL_TEXEL_S32 = 7
ZL_TEXEL_U10 = 8
ZL_TEXEL_BC1 = 9
ZL_TEXEL_BC2 = 10
ZL_TEXEL_BC3 = 11
ZL_TEXEL_BC4 = 12
ZL_TEXEL_BC4_SIGNED = 13
ZL_TEXEL_BC5 = 14
ZL_TEXEL_BC5_SIGNED = 15
ZL_TEXEL_BC6H = 16
ZL_TEXEL_BC6H_SIGNED = 17
ZL_TEXEL_BC7 = 18

zl_addressing = c.c_int
ZL_ADDRESSING_CLAMP = 0
ZL_ADDRESSING_BORDER = 1
ZL_ADDRESSING_WRAP = 2
ZL_ADDRESSING_MIRROR = 3

zl_log_function = c.CFUNCTYPE(None, c.c_void_p, zl_log_level, c.c_char_p)
zl_interrupt_function = c.CFUNCTYPE(c.c_bool, c.c_void_p)
zl_print_function = c.CFUNCTYPE(None, c.c_void_p, c.c_void_p, c.c_size_t)
zl_host_function = c.CFUNCTYPE(None, c.c_void_p)
zl_progress_function = c.CFUNCTYPE(c.c_bool, c.c_void_p, c.c_size_t, c.c_size_t, c.c_char_p, c.c_void_p)

class zl_parse_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char_p),
    )

class zl_module_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char_p),
        ("target", c.c_char_p),
        ("ptx_version", c.c_uint32),
        ("ptx_architecture", c.c_uint32),
        ("address_bits", c.c_uint32),
        ("function_count", c.c_uint32),
        ("variable_count", c.c_uint32),
        ("target_options", c.c_char_p),
        ("directive_count", c.c_uint32),
    )

class zl_function_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char_p),
        ("file", c.c_char_p),
        ("line", c.c_uint32),
        ("column", c.c_uint32),
        ("linkage", zl_linkage),
        ("result_count", c.c_uint32),
        ("parameter_count", c.c_uint32),
        ("variable_count", c.c_uint32),
        ("parameter_bytes", c.c_uint32),
        ("register_count", c.c_uint32),
        ("label_count", c.c_uint32),
        ("instruction_count", c.c_uint32),
        ("required_block", c.c_uint32 * 3),
        ("max_block", c.c_uint32 * 3),
        ("is_kernel", c.c_bool),
        ("is_defined", c.c_bool),
        ("attributes", c.c_char_p),
        ("tuning", c.c_char_p),
        ("required_cluster", c.c_uint32 * 3),
        ("max_cluster_blocks", c.c_uint32),
        ("directive_count", c.c_uint32),
        ("alias_of", c.c_uint32),
        ("is_alias", c.c_bool),
        ("needs_cluster", c.c_bool),
        ("grid_counts_clusters", c.c_bool),
    )

class zl_declaration_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char_p),
        ("space", c.c_char_p),
        ("type", c.c_char_p),
        ("initial", c.POINTER(c.c_uint8)),
        ("initial_bytes", c.c_uint64),
        ("bytes", c.c_uint64),
        ("alignment", c.c_uint32),
        ("offset", c.c_uint32),
        ("linkage", zl_linkage),
        ("is_array", c.c_bool),
        ("is_managed", c.c_bool),
        ("attributes", c.c_char_p),
        ("source_name", c.c_char_p),
        ("source_type", c.c_char_p),
        ("lanes", c.c_uint32),
        ("address_count", c.c_uint32),
    )

class zl_address_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("offset", c.c_uint64),
        ("addend", c.c_int64),
        ("index", c.c_uint32),
        ("shift", c.c_uint32),
        ("is_function", c.c_bool),
        ("is_generic", c.c_bool),
        ("is_byte", c.c_bool),
    )

class zl_directive_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("text", c.c_char_p),
        ("file", c.c_char_p),
        ("inlined_file", c.c_char_p),
        ("function_name", c.c_char_p),
        ("line", c.c_uint32),
        ("column", c.c_uint32),
        ("inlined_line", c.c_uint32),
        ("inlined_column", c.c_uint32),
        ("instruction", c.c_uint32),
        ("is_inlined", c.c_bool),
    )

class zl_register_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char_p),
        ("type", c.c_char_p),
    )

class zl_label_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char_p),
        ("instruction", c.c_uint32),
    )

class zl_instruction_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("opcode", c.c_char_p),
        ("mnemonic", c.c_char_p),
        ("guard", c.c_char_p),
        ("source_file", c.c_char_p),
        ("source_line", c.c_uint32),
        ("source_column", c.c_uint32),
        ("line", c.c_uint32),
        ("column", c.c_uint32),
        ("guard_register", c.c_uint32),
        ("operand_count", c.c_uint32),
        ("guard_is_negated", c.c_bool),
    )

class zl_operand_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char_p),
        ("type", c.c_char_p),
        ("space", c.c_char_p),
        ("value", c.c_int64),
        ("kind", zl_operand_kind),
        ("index", c.c_uint32),
        ("element_count", c.c_uint32),
        ("selector", c.c_char * 8),
        ("is_address", c.c_bool),
        ("is_negated", c.c_bool),
        ("is_written", c.c_bool),
        ("suffix", c.c_char_p),
    )

class zl_builder_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char_p),
        ("target", c.c_char_p),
        ("ptx_version", c.c_uint32),
        ("address_bits", c.c_uint32),
    )

class zl_operand_spec(c.Structure):
    pass

zl_operand_spec._fields_ = (
    ("kind", zl_operand_kind),
    ("index", c.c_uint32),
    ("value", c.c_int64),
    ("real", c.c_double),
    ("name", c.c_char_p),
    ("type", c.c_char_p),
    ("selector", c.c_char_p),
    ("elements", c.POINTER(zl_operand_spec)),
    ("element_count", c.c_uint32),
    ("is_address", c.c_bool),
    ("is_negated", c.c_bool),
    ("is_real", c.c_bool),
)

class zl_device_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("kind", zl_device_kind),
        ("index", c.c_uint32),
        ("name", c.c_char_p),
        ("product", c.c_char_p),
        ("target", c.c_char_p),
        ("pci_bus_id", c.c_char_p),
        ("uuid", c.c_uint8 * 16),
        ("memory_bytes", c.c_uint64),
        ("multiprocessors", c.c_uint32),
        ("clock_khz", c.c_uint32),
        ("wave_size", c.c_uint32),
        ("max_threads", c.c_uint32),
        ("max_block", c.c_uint32 * 3),
        ("max_grid", c.c_uint32 * 3),
        ("max_shared_bytes", c.c_uint32),
        ("max_threads_per_multiprocessor", c.c_uint32),
        ("l2_cache_bytes", c.c_uint32),
        ("runtime_version", c.c_uint32),
        ("integrated", c.c_bool),
        ("managed_memory", c.c_bool),
        ("cooperative_launch", c.c_bool),
        ("mapping_granularity", c.c_uint64),
        ("shares_memory", c.c_bool),
        ("stream_values", c.c_bool),
        ("max_backed_shared_bytes", c.c_uint64),
        ("max_cluster_blocks", c.c_uint32),
        ("hardware", c.c_uint64),
    )

class zl_memory_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("device", c.c_void_p),
        ("kind", zl_memory_kind),
        ("start", c.c_void_p),
        ("device_start", c.c_void_p),
        ("bytes", c.c_size_t),
        ("id", c.c_uint64),
        ("pool", c.c_void_p),
        ("user", c.c_void_p),
        ("user_flags", c.c_uint64),
    )

class zl_stream_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("priority", c.c_int32),
        ("independent", c.c_bool),
    )

class zl_event_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("untimed", c.c_bool),
    )

class zl_program_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("device", c.c_void_p),
        ("ptx_version", c.c_uint32),
        ("ptx_architecture", c.c_uint32),
        ("kernel_count", c.c_uint32),
        ("variable_count", c.c_uint32),
    )

class zl_kernel_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char_p),
        ("program", c.c_void_p),
        ("parameter_count", c.c_uint32),
        ("parameter_bytes", c.c_uint32),
        ("required_block", c.c_uint32 * 3),
        ("max_threads", c.c_uint32),
        ("source_name", c.c_char_p),
        ("default_block", c.c_uint32 * 3),
        ("required_cluster", c.c_size_t * 3),
        ("max_cluster_blocks", c.c_uint32),
        ("needs_cluster", c.c_bool),
        ("grid_counts_clusters", c.c_bool),
    )

class zl_parameter_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char_p),
        ("type", c.c_char_p),
        ("offset", c.c_uint32),
        ("bytes", c.c_uint32),
        ("alignment", c.c_uint32),
        ("is_array", c.c_bool),
        ("source_name", c.c_char_p),
        ("source_type", c.c_char_p),
        ("element_kind", zl_element_kind),
        ("scalar_bytes", c.c_uint32),
        ("element_bytes", c.c_uint32),
        ("is_pointer", c.c_bool),
    )

class zl_resources(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("shared_bytes", c.c_uint32),
        ("local_bytes", c.c_uint32),
        ("vector_registers", c.c_uint32),
        ("scalar_registers", c.c_uint32),
        ("specialized", c.c_bool),
        ("slow_path", c.c_char_p),
        ("vector_spills", c.c_uint32),
        ("scalar_spills", c.c_uint32),
        ("occupancy", c.c_uint32),
        ("max_occupancy", c.c_uint32),
    )

class zl_launch_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("grid", c.c_uint32 * 3),
        ("block", c.c_uint32 * 3),
        ("shared_bytes", c.c_size_t),
        ("stream", c.c_void_p),
        ("cooperative", c.c_bool),
        ("cluster", c.c_size_t * 3),
    )

class zl_arg(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("bytes", c.c_size_t),
        ("kind", zl_arg_kind),
    )

class zl_finding_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("topic", c.c_char_p),
        ("verdict", zl_verdict),
        ("text", c.c_char_p),
        ("advice", c.c_char_p),
    )

class zl_diagnose_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("root", c.c_char_p),
    )

class zl_block_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("successors", c.POINTER(c.c_uint32)),
        ("predecessors", c.POINTER(c.c_uint32)),
        ("successor_count", c.c_uint32),
        ("predecessor_count", c.c_uint32),
        ("first_instruction", c.c_uint32),
        ("instruction_count", c.c_uint32),
        ("leaves", c.c_bool),
    )

class zl_memory_pool_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("limit_bytes", c.c_uint64),
        ("keep_bytes", c.c_uint64),
        ("same_stream_only", c.c_bool),
    )

class zl_memory_pool_usage(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("used_bytes", c.c_uint64),
        ("reserved_bytes", c.c_uint64),
        ("peak_used_bytes", c.c_uint64),
        ("peak_reserved_bytes", c.c_uint64),
    )

class zl_physical_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("exportable", c.c_bool),
    )

class zl_physical_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("device", c.c_void_p),
        ("bytes", c.c_size_t),
        ("exportable", c.c_bool),
    )

class zl_ticket(c.Structure):
    _fields_ = (
        ("bytes", c.c_uint8 * 64),
    )

class zl_peer_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("can_access", c.c_bool),
        ("native_atomics", c.c_bool),
        ("rank", c.c_int32),
    )

class zl_value_step(c.Structure):
    _fields_ = (
        ("address", c.c_void_p),
        ("bytes", c.c_size_t),
        ("value", c.c_uint64),
        ("waits", c.c_bool),
        ("comparison", zl_comparison),
    )

class zl_command(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("kind", zl_command_kind),
        ("kernel", c.c_void_p),
        ("grid", c.c_uint32 * 3),
        ("block", c.c_uint32 * 3),
        ("shared_bytes", c.c_size_t),
        ("cooperative", c.c_bool),
        ("args", c.c_void_p),
        ("arg_bytes", c.c_size_t),
        ("arg_pointers", c.POINTER(c.c_void_p)),
        ("to", c.c_void_p),
        ("from", c.c_void_p),
        ("bytes", c.c_size_t),
        ("row_count", c.c_size_t),
        ("layer_count", c.c_size_t),
        ("to_pitch", c.c_size_t),
        ("from_pitch", c.c_size_t),
        ("to_layer_pitch", c.c_size_t),
        ("from_layer_pitch", c.c_size_t),
        ("pattern", c.c_uint32),
        ("pattern_bytes", c.c_uint32),
        ("function", zl_host_function),
        ("user", c.c_void_p),
        ("event", c.c_void_p),
        ("graph", c.c_void_p),
        ("device", c.c_void_p),
        ("note", c.c_void_p),
        ("note_bytes", c.c_size_t),
        ("steps", c.POINTER(zl_value_step)),
        ("step_count", c.c_size_t),
        ("cluster", c.c_size_t * 3),
    )

class zl_graph_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("id", c.c_uint64),
        ("node_count", c.c_size_t),
        ("edge_count", c.c_size_t),
        ("memory_node_count", c.c_size_t),
        ("is_capturing", c.c_bool),
        ("user", c.c_void_p),
    )

class zl_node_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("id", c.c_uint64),
        ("graph", c.c_void_p),
        ("command", c.POINTER(zl_command)),
        ("dependencies", c.POINTER(c.c_void_p)),
        ("dependency_count", c.c_size_t),
        ("dependents", c.POINTER(c.c_void_p)),
        ("dependent_count", c.c_size_t),
    )

class zl_graph_memory_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("bytes", c.c_uint64),
        ("greatest_bytes", c.c_uint64),
    )

class zl_instance_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("free_on_launch", c.c_bool),
    )

class zl_mismatch(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("kind", zl_mismatch_kind),
        ("node", c.c_void_p),
        ("dependency", c.c_void_p),
    )

class zl_capture_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("id", c.c_uint64),
        ("graph", c.c_void_p),
        ("last_nodes", c.POINTER(c.c_void_p)),
        ("last_count", c.c_size_t),
        ("is_origin", c.c_bool),
        ("is_invalid", c.c_bool),
    )

class zl_image_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("module_count", c.c_uint32),
        ("has_device_code", c.c_bool),
        ("static_runtime", c.c_bool),
    )

class zl_ir_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char_p),
        ("architecture", c.c_char_p),
        ("unoptimized", c.c_bool),
        ("uncached", c.c_bool),
        ("isolated", c.c_bool),
        ("time_limit_milliseconds", c.c_uint32),
        ("memory_limit_bytes", c.c_uint64),
    )

class zl_lower_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("target", c.c_char_p),
        ("kernel", c.c_char_p),
        ("block", c.c_uint32 * 3),
        ("wave_size", c.c_uint32),
        ("unoptimized", c.c_bool),
        ("checked", c.c_bool),
        ("isolated", c.c_bool),
        ("time_limit_milliseconds", c.c_uint32),
        ("memory_limit_bytes", c.c_uint64),
        ("dump_after", c.c_char_p),
        ("skip_passes", c.c_char_p),
        ("verify_each", c.c_bool),
        ("lines", c.c_char_p),
    )

class zl_pass_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char_p),
        ("summary", c.c_char_p),
        ("required", c.c_bool),
        ("optimizes", c.c_bool),
    )

class zl_jit_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char_p),
        ("checked", c.c_bool),
        ("unoptimized", c.c_bool),
        ("general", c.c_bool),
        ("uncached", c.c_bool),
        ("lowered_ptx", c.c_bool),
        ("wave_size", c.c_uint32),
        ("isolated", c.c_bool),
        ("time_limit_milliseconds", c.c_uint32),
        ("memory_limit_bytes", c.c_uint64),
        ("lines", c.c_char_p),
    )

class zl_cache_info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("entry_count", c.c_uint64),
        ("bytes", c.c_uint64),
        ("limit_bytes", c.c_uint64),
    )

class zl_view(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("type", zl_number),
        ("rank", c.c_uint32),
        ("shape", c.c_int64 * 8),
        ("strides", c.c_int64 * 8),
    )

class zl_factor(c.Structure):
    _fields_ = (
        ("real", c.c_double),
        ("imaginary", c.c_double),
        ("address", c.c_void_p),
        ("type", zl_number),
    )

class zl_product(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("a", zl_view),
        ("b", zl_view),
        ("c", zl_view),
        ("out", zl_view),
        ("alpha", zl_factor),
        ("beta", zl_factor),
        ("bias", zl_view),
        ("saved", zl_view),
        ("activation", zl_activation),
        ("precision", zl_precision),
        ("triangle", zl_triangle),
        ("conjugate_a", c.c_bool),
        ("conjugate_b", c.c_bool),
        ("real_diagonal", c.c_bool),
        ("indirect", c.c_bool),
    )

class zl_convolution(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("x", zl_view),
        ("filter", zl_view),
        ("y", zl_view),
        ("pass", zl_layer_pass),
        ("padding", c.c_int64 * 3),
        ("stride", c.c_int64 * 3),
        ("dilation", c.c_int64 * 3),
        ("alpha", c.c_double),
        ("beta", c.c_double),
        ("addend", zl_view),
        ("bias", zl_view),
        ("relu", c.c_bool),
        ("precision", zl_precision),
    )

class zl_sum(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("a", zl_view),
        ("b", zl_view),
        ("out", zl_view),
        ("alpha", zl_factor),
        ("beta", zl_factor),
        ("conjugate_a", c.c_bool),
        ("conjugate_b", c.c_bool),
        ("always_read_a", c.c_bool),
        ("constant", c.c_double),
    )

class zl_fft(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("in", zl_view),
        ("out", zl_view),
        ("axis_count", c.c_uint32),
        ("inverse", c.c_bool),
        ("scale", c.c_double),
    )

class zl_operand(c.Structure):
    _fields_ = (
        ("view", zl_view),
        ("by_value", c.c_bool),
    )

class zl_elementwise(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("function", zl_function),
        ("inputs", zl_operand * 3),
        ("out", zl_view),
        ("convert", c.c_bool),
        ("type", zl_number),
    )

class zl_normalization(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("x", zl_view),
        ("y", zl_view),
        ("addend", zl_view),
        ("scale", zl_view),
        ("bias", zl_view),
        ("mean", zl_view),
        ("variance", zl_view),
        ("saved_mean", zl_view),
        ("saved_inverse_deviation", zl_view),
        ("alpha", c.c_double),
        ("beta", c.c_double),
        ("epsilon", c.c_double),
        ("momentum", c.c_double),
        ("training", c.c_bool),
        ("relu", c.c_bool),
    )

class zl_normalization_gradient(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("x", zl_view),
        ("y_gradient", zl_view),
        ("scale", zl_view),
        ("y", zl_view),
        ("saved_mean", zl_view),
        ("saved_inverse_deviation", zl_view),
        ("x_gradient", zl_view),
        ("addend_gradient", zl_view),
        ("scale_gradient", zl_view),
        ("bias_gradient", zl_view),
        ("alpha", c.c_double),
        ("beta", c.c_double),
        ("weight_alpha", c.c_double),
        ("weight_beta", c.c_double),
        ("epsilon", c.c_double),
    )

class zl_total(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("x", zl_view),
        ("out", zl_view),
        ("alpha", c.c_double),
        ("beta", c.c_double),
    )

class zl_reduction(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("join", zl_function),
        ("inputs", zl_operand * 3),
        ("out", zl_view),
        ("function", zl_function),
        ("convert", c.c_bool),
        ("type", zl_number),
        ("skip_nans", c.c_bool),
        ("position", c.c_bool),
        ("divisor", c.c_double),
    )

class zl_scan(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("join", zl_function),
        ("x", zl_view),
        ("out", zl_view),
        ("axis", c.c_uint32),
        ("skip_nans", c.c_bool),
    )

class zl_slot(c.Structure):
    _fields_ = (
        ("words", c.c_uint64 * 2),
    )

class zl_draw(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("out", zl_view),
        ("distribution", zl_distribution),
        ("mean", c.c_double),
        ("deviation", c.c_double),
        ("seed", c.c_uint64),
        ("counter", c.c_uint64),
        ("generator", c.c_void_p),
    )

class zl_profile_row(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("activity", zl_activity),
        ("name", c.c_char_p),
        ("device", c.c_char_p),
        ("calls", c.c_uint64),
        ("milliseconds", c.c_double),
        ("bytes", c.c_uint64),
        ("occupancy", c.c_double),
        ("registers", c.c_uint32),
        ("is_scheduled", c.c_bool),
    )

class zl_source_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char_p),
        ("compiler", c.c_char_p),
        ("nvrtc_library", c.c_char_p),
        ("architecture", c.c_char_p),
        ("include_paths", c.POINTER(c.c_char_p)),
        ("include_path_count", c.c_size_t),
        ("defines", c.POINTER(c.c_char_p)),
        ("define_count", c.c_size_t),
        ("flags", c.POINTER(c.c_char_p)),
        ("flag_count", c.c_size_t),
        ("name_expressions", c.POINTER(c.c_char_p)),
        ("name_expression_count", c.c_size_t),
        ("relocatable", c.c_bool),
        ("uncached", c.c_bool),
    )

class zl_tensor_map(c.Structure):
    _fields_ = (
        ("opaque", c.c_uint64 * 16),
    )

class zl_tensor_map_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("address", c.c_void_p),
        ("type", zl_tensor_type),
        ("rank", c.c_uint32),
        ("shape", c.c_uint64 * 5),
        ("strides", c.c_uint64 * 4),
        ("steps", c.c_uint32 * 5),
        ("traversal", zl_traversal),
        ("box", c.c_uint32 * 5),
        ("channels", c.c_uint32),
        ("pixels", c.c_uint32),
        ("lower", c.c_int32 * 3),
        ("upper", c.c_int32 * 3),
        ("swizzle", zl_swizzle),
        ("interleave_bytes", c.c_uint32),
        ("promotion_bytes", c.c_uint32),
        ("fills_nan", c.c_bool),
    )

class zl_texture_layout(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("format", zl_texel_format),
        ("channels", c.c_uint32),
        ("width", c.c_uint32),
        ("height", c.c_uint32),
        ("depth", c.c_uint32),
        ("layers", c.c_uint32),
        ("levels", c.c_uint32),
        ("cube", c.c_bool),
    )

class zl_texture_level(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("start", c.c_void_p),
        ("pitch", c.c_size_t),
        ("row_bytes", c.c_size_t),
        ("row_count", c.c_uint32),
        ("slice_count", c.c_uint32),
        ("width", c.c_uint32),
        ("height", c.c_uint32),
        ("depth", c.c_uint32),
        ("element_bytes", c.c_uint32),
    )

class zl_texture_options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("array", c.c_void_p),
        ("first_level", c.c_uint32),
        ("first_layer", c.c_uint32),
        ("memory", c.c_void_p),
        ("pitch", c.c_size_t),
        ("layout", c.POINTER(zl_texture_layout)),
        ("surface", c.c_bool),
        ("normalized_coordinates", c.c_bool),
        ("normalized_values", c.c_bool),
        ("srgb", c.c_bool),
        ("linear", c.c_bool),
        ("linear_levels", c.c_bool),
        ("seamless", c.c_bool),
        ("addressing", zl_addressing * 3),
        ("border", c.c_float * 4),
        ("level_bias", c.c_float),
        ("least_level", c.c_float),
        ("greatest_level", c.c_float),
        ("clamps_level", c.c_bool),
        ("max_anisotropy", c.c_uint32),
    )

zl_version = bind("zl_version", c.c_char_p)
zl_status_name = bind("zl_status_name", c.c_char_p, zl_status)
zl_error_status = bind("zl_error_status", zl_status, c.c_void_p)
zl_error_message = bind("zl_error_message", c.c_char_p, c.c_void_p)
zl_error_hint = bind("zl_error_hint", c.c_char_p, c.c_void_p)
zl_error_file = bind("zl_error_file", c.c_char_p, c.c_void_p)
zl_error_line = bind("zl_error_line", c.c_uint32, c.c_void_p)
zl_error_column = bind("zl_error_column", c.c_uint32, c.c_void_p)
zl_error_source_line = bind("zl_error_source_line", c.c_char_p, c.c_void_p)
zl_error_text = bind("zl_error_text", c.c_char_p, c.c_void_p)
zl_error_free = bind("zl_error_free", None, c.c_void_p)
zl_bytes_data = bind("zl_bytes_data", c.c_void_p, c.c_void_p)
zl_bytes_size = bind("zl_bytes_size", c.c_size_t, c.c_void_p)
zl_bytes_free = bind("zl_bytes_free", None, c.c_void_p)
zl_file_write = bind("zl_file_write", zl_status, c.c_char_p, c.POINTER(c.c_void_p), c.POINTER(c.c_size_t),
    c.c_size_t, c.POINTER(c.c_void_p))
zl_log_set = bind("zl_log_set", None, zl_log_level, zl_log_function, c.c_void_p)
zl_log_write = bind("zl_log_write", None, zl_log_level, c.c_char_p)
zl_parse = bind("zl_parse", zl_status, c.c_char_p, c.c_size_t, c.POINTER(zl_parse_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_parse_file = bind("zl_parse_file", zl_status, c.c_char_p, c.POINTER(zl_parse_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_module_free = bind("zl_module_free", None, c.c_void_p)
zl_module_print = bind("zl_module_print", zl_status, c.c_void_p, c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_link = bind("zl_link", zl_status, c.POINTER(c.c_void_p), c.c_size_t, c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_module_describe = bind("zl_module_describe", c.POINTER(zl_module_info), c.c_void_p)
zl_module_function = bind("zl_module_function", zl_status, c.c_void_p, c.c_uint32,
    c.POINTER(zl_function_info), c.POINTER(c.c_void_p))
zl_module_find_function = bind("zl_module_find_function", zl_status, c.c_void_p, c.c_char_p,
    c.POINTER(c.c_uint32), c.POINTER(c.c_void_p))
zl_module_variable = bind("zl_module_variable", zl_status, c.c_void_p, c.c_uint32,
    c.POINTER(zl_declaration_info), c.POINTER(c.c_void_p))
zl_function_variable = bind("zl_function_variable", zl_status, c.c_void_p, c.c_uint32, c.c_uint32,
    c.POINTER(zl_declaration_info), c.POINTER(c.c_void_p))
zl_variable_address = bind("zl_variable_address", zl_status, c.c_void_p, c.c_uint32, c.c_uint32,
    c.POINTER(zl_address_info), c.POINTER(c.c_void_p))
zl_module_directive = bind("zl_module_directive", zl_status, c.c_void_p, c.c_uint32,
    c.POINTER(zl_directive_info), c.POINTER(c.c_void_p))
zl_function_directive = bind("zl_function_directive", zl_status, c.c_void_p, c.c_uint32, c.c_uint32,
    c.POINTER(zl_directive_info), c.POINTER(c.c_void_p))
zl_function_register = bind("zl_function_register", zl_status, c.c_void_p, c.c_uint32, c.c_uint32,
    c.POINTER(zl_register_info), c.POINTER(c.c_void_p))
zl_function_label = bind("zl_function_label", zl_status, c.c_void_p, c.c_uint32, c.c_uint32,
    c.POINTER(zl_label_info), c.POINTER(c.c_void_p))
zl_function_instruction = bind("zl_function_instruction", zl_status, c.c_void_p, c.c_uint32, c.c_uint32,
    c.POINTER(zl_instruction_info), c.POINTER(c.c_void_p))
zl_instruction_print = bind("zl_instruction_print", zl_status, c.c_void_p, c.c_uint32, c.c_uint32,
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_instruction_operand = bind("zl_instruction_operand", zl_status, c.c_void_p, c.c_uint32, c.c_uint32,
    c.c_uint32, c.POINTER(zl_operand_info), c.POINTER(c.c_void_p))
zl_operand_element = bind("zl_operand_element", zl_status, c.c_void_p, c.c_uint32, c.c_uint32, c.c_uint32,
    c.c_uint32, c.POINTER(zl_operand_info), c.POINTER(c.c_void_p))
zl_element_coordinate = bind("zl_element_coordinate", zl_status, c.c_void_p, c.c_uint32, c.c_uint32,
    c.c_uint32, c.c_uint32, c.c_uint32, c.POINTER(zl_operand_info), c.POINTER(c.c_void_p))
zl_opcode_enumerate = bind("zl_opcode_enumerate", c.c_char_p, c.c_size_t)
zl_builder_create = bind("zl_builder_create", zl_status, c.POINTER(zl_builder_options), c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_module_edit = bind("zl_module_edit", zl_status, c.c_void_p, c.POINTER(zl_builder_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_builder_finish = bind("zl_builder_finish", zl_status, c.c_void_p, c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_builder_free = bind("zl_builder_free", None, c.c_void_p)
zl_module_extract = bind("zl_module_extract", zl_status, c.c_void_p, c.POINTER(c.c_char_p), c.c_size_t,
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_builder_variable = bind("zl_builder_variable", zl_status, c.c_void_p, c.POINTER(zl_declaration_info),
    c.POINTER(c.c_uint32), c.POINTER(c.c_void_p))
zl_builder_address = bind("zl_builder_address", zl_status, c.c_void_p, c.c_uint32, c.POINTER(zl_address_info),
    c.POINTER(c.c_void_p))
zl_builder_function = bind("zl_builder_function", zl_status, c.c_void_p, c.POINTER(zl_function_info),
    c.POINTER(c.c_uint32), c.POINTER(c.c_void_p))
zl_builder_rename = bind("zl_builder_rename", zl_status, c.c_void_p, c.c_uint32, c.c_char_p,
    c.POINTER(c.c_void_p))
zl_builder_parameter = bind("zl_builder_parameter", zl_status, c.c_void_p, c.c_uint32,
    c.POINTER(zl_declaration_info), c.POINTER(c.c_uint32), c.POINTER(c.c_void_p))
zl_builder_result = bind("zl_builder_result", zl_status, c.c_void_p, c.c_uint32,
    c.POINTER(zl_declaration_info), c.POINTER(c.c_uint32), c.POINTER(c.c_void_p))
zl_builder_local = bind("zl_builder_local", zl_status, c.c_void_p, c.c_uint32, c.POINTER(zl_declaration_info),
    c.POINTER(c.c_uint32), c.POINTER(c.c_void_p))
zl_builder_register = bind("zl_builder_register", zl_status, c.c_void_p, c.c_uint32, c.c_char_p, c.c_char_p,
    c.POINTER(c.c_uint32), c.POINTER(c.c_void_p))
zl_builder_label = bind("zl_builder_label", zl_status, c.c_void_p, c.c_uint32, c.c_char_p,
    c.POINTER(c.c_uint32), c.POINTER(c.c_void_p))
zl_builder_module_directive = bind("zl_builder_module_directive", zl_status, c.c_void_p,
    c.POINTER(zl_directive_info), c.POINTER(c.c_void_p))
zl_builder_instruction = bind("zl_builder_instruction", zl_status, c.c_void_p, c.c_uint32,
    c.POINTER(zl_operand_spec), c.c_char_p, c.POINTER(zl_operand_spec), c.c_size_t, c.POINTER(c.c_void_p))
zl_builder_compute = bind("zl_builder_compute", zl_status, c.c_void_p, c.c_uint32, c.c_char_p,
    c.POINTER(zl_operand_spec), c.c_size_t, c.POINTER(c.c_uint32), c.POINTER(c.c_void_p))
zl_builder_place = bind("zl_builder_place", zl_status, c.c_void_p, c.c_uint32, c.c_uint32,
    c.POINTER(c.c_void_p))
zl_builder_directive = bind("zl_builder_directive", zl_status, c.c_void_p, c.c_uint32,
    c.POINTER(zl_directive_info), c.POINTER(c.c_void_p))
zl_builder_seek = bind("zl_builder_seek", zl_status, c.c_void_p, c.c_uint32, zl_position, c.c_uint32,
    c.POINTER(c.c_void_p))
zl_builder_remove = bind("zl_builder_remove", zl_status, c.c_void_p, c.c_uint32, c.c_uint32,
    c.POINTER(c.c_void_p))
zl_is_code = bind("zl_is_code", c.c_bool, c.c_void_p, c.c_size_t)
zl_code_open = bind("zl_code_open", zl_status, c.c_void_p, c.c_size_t, c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_code_open_file = bind("zl_code_open_file", zl_status, c.c_char_p, c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_code_save = bind("zl_code_save", zl_status, c.c_void_p, c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_code_save_file = bind("zl_code_save_file", zl_status, c.c_void_p, c.c_char_p, c.POINTER(c.c_void_p))
zl_code_merge = bind("zl_code_merge", zl_status, c.POINTER(c.c_void_p), c.c_size_t, c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_code_metadata = bind("zl_code_metadata", zl_status, c.c_void_p, c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_code_object_count = bind("zl_code_object_count", c.c_size_t, c.c_void_p)
zl_code_object_target = bind("zl_code_object_target", c.c_char_p, c.c_void_p, c.c_size_t)
zl_code_object_data = bind("zl_code_object_data", c.c_void_p, c.c_void_p, c.c_size_t, c.POINTER(c.c_size_t))
zl_code_free = bind("zl_code_free", None, c.c_void_p)
zl_device_enumerate = bind("zl_device_enumerate", c.c_char_p, c.c_size_t)
zl_device_open = bind("zl_device_open", zl_status, c.c_char_p, c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_device_free = bind("zl_device_free", None, c.c_void_p)
zl_device_describe = bind("zl_device_describe", c.POINTER(zl_device_info), c.c_void_p)
zl_device_wait = bind("zl_device_wait", zl_status, c.c_void_p, c.POINTER(c.c_void_p))
zl_device_drain = bind("zl_device_drain", None, c.c_void_p)
zl_device_try_drain = bind("zl_device_try_drain", zl_status, c.c_void_p, c.POINTER(c.c_void_p))
zl_interrupt_set = bind("zl_interrupt_set", None, zl_interrupt_function, c.c_void_p)
zl_device_memory = bind("zl_device_memory", zl_status, c.c_void_p, c.POINTER(c.c_uint64),
    c.POINTER(c.c_uint64), c.POINTER(c.c_void_p))
zl_device_limit = bind("zl_device_limit", c.c_size_t, c.c_void_p, zl_limit)
zl_device_set_limit = bind("zl_device_set_limit", zl_status, c.c_void_p, zl_limit, c.c_size_t,
    c.POINTER(c.c_void_p))
zl_device_set_print = bind("zl_device_set_print", None, c.c_void_p, zl_print_function, c.c_void_p)
zl_memory_allocate = bind("zl_memory_allocate", zl_status, c.c_void_p, zl_memory_kind, c.c_size_t,
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_memory_free = bind("zl_memory_free", zl_status, c.c_void_p, c.POINTER(c.c_void_p))
zl_memory_set_name = bind("zl_memory_set_name", zl_status, c.c_void_p, c.c_void_p, c.c_char_p,
    c.POINTER(c.c_void_p))
zl_memory_register = bind("zl_memory_register", zl_status, c.c_void_p, c.c_void_p, c.c_size_t,
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_memory_unregister = bind("zl_memory_unregister", zl_status, c.c_void_p, c.c_void_p, c.POINTER(c.c_void_p))
zl_memory_find = bind("zl_memory_find", c.c_bool, c.c_void_p, c.POINTER(zl_memory_info))
zl_memory_copy = bind("zl_memory_copy", zl_status, c.c_void_p, c.c_void_p, c.c_void_p, c.c_size_t,
    c.POINTER(c.c_void_p))
zl_memory_copy_2d = bind("zl_memory_copy_2d", zl_status, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p,
    c.c_size_t, c.c_size_t, c.c_size_t, c.POINTER(c.c_void_p))
zl_memory_fill = bind("zl_memory_fill", zl_status, c.c_void_p, c.c_void_p, c.c_uint32, c.c_size_t, c.c_size_t,
    c.POINTER(c.c_void_p))
zl_memory_fill_2d = bind("zl_memory_fill_2d", zl_status, c.c_void_p, c.c_void_p, c.c_size_t, c.c_uint32,
    c.c_size_t, c.c_size_t, c.c_size_t, c.POINTER(c.c_void_p))
zl_device_stream = bind("zl_device_stream", c.c_void_p, c.c_void_p)
zl_stream_create = bind("zl_stream_create", zl_status, c.c_void_p, c.POINTER(zl_stream_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_stream_wrap = bind("zl_stream_wrap", zl_status, c.c_void_p, c.c_void_p, c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_stream_native = bind("zl_stream_native", c.c_void_p, c.c_void_p)
zl_stream_free = bind("zl_stream_free", None, c.c_void_p)
zl_stream_wait = bind("zl_stream_wait", zl_status, c.c_void_p, c.POINTER(c.c_void_p))
zl_stream_is_done = bind("zl_stream_is_done", zl_status, c.c_void_p, c.POINTER(c.c_bool),
    c.POINTER(c.c_void_p))
zl_stream_copy = bind("zl_stream_copy", zl_status, c.c_void_p, c.c_void_p, c.c_void_p, c.c_size_t,
    c.POINTER(c.c_void_p))
zl_stream_copy_2d = bind("zl_stream_copy_2d", zl_status, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p,
    c.c_size_t, c.c_size_t, c.c_size_t, c.POINTER(c.c_void_p))
zl_stream_fill = bind("zl_stream_fill", zl_status, c.c_void_p, c.c_void_p, c.c_uint32, c.c_size_t, c.c_size_t,
    c.POINTER(c.c_void_p))
zl_stream_fill_2d = bind("zl_stream_fill_2d", zl_status, c.c_void_p, c.c_void_p, c.c_size_t, c.c_uint32,
    c.c_size_t, c.c_size_t, c.c_size_t, c.POINTER(c.c_void_p))
zl_stream_call = bind("zl_stream_call", zl_status, c.c_void_p, zl_host_function, c.c_void_p,
    c.POINTER(c.c_void_p))
zl_stream_after = bind("zl_stream_after", zl_status, c.c_void_p, c.c_void_p, c.POINTER(c.c_void_p))
zl_event_create = bind("zl_event_create", zl_status, c.c_void_p, c.POINTER(zl_event_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_event_record = bind("zl_event_record", zl_status, c.c_void_p, c.c_void_p, c.POINTER(c.c_void_p))
zl_event_wait = bind("zl_event_wait", zl_status, c.c_void_p, c.POINTER(c.c_void_p))
zl_event_is_done = bind("zl_event_is_done", zl_status, c.c_void_p, c.POINTER(c.c_bool), c.POINTER(c.c_void_p))
zl_event_elapsed = bind("zl_event_elapsed", zl_status, c.c_void_p, c.c_void_p, c.POINTER(c.c_double),
    c.POINTER(c.c_void_p))
zl_event_free = bind("zl_event_free", None, c.c_void_p)
zl_program_load = bind("zl_program_load", zl_status, c.c_void_p, c.c_void_p, c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_program_free = bind("zl_program_free", None, c.c_void_p)
zl_program_describe = bind("zl_program_describe", c.POINTER(zl_program_info), c.c_void_p)
zl_program_kernel_name = bind("zl_program_kernel_name", c.c_char_p, c.c_void_p, c.c_size_t)
zl_program_variable_name = bind("zl_program_variable_name", c.c_char_p, c.c_void_p, c.c_size_t)
zl_program_variable = bind("zl_program_variable", zl_status, c.c_void_p, c.c_char_p, c.POINTER(c.c_void_p),
    c.POINTER(c.c_size_t), c.POINTER(c.c_void_p))
zl_program_kernel = bind("zl_program_kernel", zl_status, c.c_void_p, c.c_char_p, c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_kernel_describe = bind("zl_kernel_describe", c.POINTER(zl_kernel_info), c.c_void_p)
zl_kernel_parameter = bind("zl_kernel_parameter", c.POINTER(zl_parameter_info), c.c_void_p, c.c_size_t)
zl_parameter_takes = bind("zl_parameter_takes", c.c_bool, c.POINTER(zl_parameter_info), zl_element_kind,
    c.c_uint32, c.c_uint32)
zl_program_variable_type = bind("zl_program_variable_type", zl_status, c.c_void_p, c.c_char_p,
    c.POINTER(c.POINTER(zl_parameter_info)), c.POINTER(c.c_void_p))
zl_kernel_prepare = bind("zl_kernel_prepare", zl_status, c.c_void_p, c.POINTER(c.c_uint32),
    c.POINTER(zl_resources), c.POINTER(c.c_void_p))
zl_kernel_resources = bind("zl_kernel_resources", zl_status, c.c_void_p, c.POINTER(zl_resources),
    c.POINTER(c.c_void_p))
zl_kernel_occupancy = bind("zl_kernel_occupancy", zl_status, c.c_void_p, c.c_uint32, c.c_size_t,
    c.POINTER(c.c_uint32), c.POINTER(c.c_void_p))
zl_kernel_cluster_occupancy = bind("zl_kernel_cluster_occupancy", zl_status, c.c_void_p, c.c_uint32,
    c.c_size_t, c.c_uint32, c.POINTER(c.c_uint32), c.POINTER(c.c_void_p))
zl_run = bind("zl_run", zl_status, c.c_void_p, c.POINTER(zl_launch_options), c.POINTER(zl_arg), c.c_size_t,
    c.POINTER(c.c_void_p))
zl_launch = bind("zl_launch", zl_status, c.c_void_p, c.POINTER(zl_launch_options), c.POINTER(zl_arg),
    c.c_size_t, c.POINTER(c.c_void_p))
zl_launch_packed = bind("zl_launch_packed", zl_status, c.c_void_p, c.POINTER(zl_launch_options), c.c_void_p,
    c.c_size_t, c.POINTER(c.c_void_p))
zl_launch_pointers = bind("zl_launch_pointers", zl_status, c.c_void_p, c.POINTER(zl_launch_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_python_launcher = bind("zl_python_launcher", c.c_void_p, c.c_void_p, c.c_void_p)
zl_kernel_cover = bind("zl_kernel_cover", zl_status, c.c_void_p, c.POINTER(c.c_uint64),
    c.POINTER(zl_launch_options), c.POINTER(c.c_void_p))
zl_diagnose = bind("zl_diagnose", zl_status, c.POINTER(zl_diagnose_options), c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_diagnosis_finding = bind("zl_diagnosis_finding", c.POINTER(zl_finding_info), c.c_void_p, c.c_size_t)
zl_diagnosis_free = bind("zl_diagnosis_free", None, c.c_void_p)
zl_function_flow = bind("zl_function_flow", zl_status, c.c_void_p, c.c_uint32, c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_flow_block = bind("zl_flow_block", c.POINTER(zl_block_info), c.c_void_p, c.c_size_t)
zl_flow_free = bind("zl_flow_free", None, c.c_void_p)
zl_memory_set_user = bind("zl_memory_set_user", zl_status, c.c_void_p, c.c_void_p, c.c_uint64,
    c.POINTER(c.c_void_p))
zl_memory_next = bind("zl_memory_next", c.c_bool, c.c_void_p, c.c_void_p, c.POINTER(zl_memory_info))
zl_memory_pool_create = bind("zl_memory_pool_create", zl_status, c.c_void_p,
    c.POINTER(zl_memory_pool_options), c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_memory_pool_configure = bind("zl_memory_pool_configure", zl_status, c.c_void_p,
    c.POINTER(zl_memory_pool_options), c.POINTER(c.c_void_p))
zl_memory_pool_free = bind("zl_memory_pool_free", None, c.c_void_p)
zl_memory_pool_allocate = bind("zl_memory_pool_allocate", zl_status, c.c_void_p, c.c_void_p, c.c_size_t,
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_memory_pool_release = bind("zl_memory_pool_release", zl_status, c.c_void_p, c.c_void_p,
    c.POINTER(c.c_void_p))
zl_memory_pool_trim = bind("zl_memory_pool_trim", zl_status, c.c_void_p, c.c_uint64, c.POINTER(c.c_void_p))
zl_memory_pool_measure = bind("zl_memory_pool_measure", zl_status, c.c_void_p,
    c.POINTER(zl_memory_pool_usage), c.POINTER(c.c_void_p))
zl_memory_pool_reset_peaks = bind("zl_memory_pool_reset_peaks", None, c.c_void_p, c.c_bool, c.c_bool)
zl_address_reserve = bind("zl_address_reserve", zl_status, c.c_void_p, c.c_size_t, c.c_size_t, c.c_void_p,
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_address_free = bind("zl_address_free", zl_status, c.c_void_p, c.c_size_t, c.POINTER(c.c_void_p))
zl_address_find = bind("zl_address_find", c.c_bool, c.c_void_p, c.POINTER(c.c_void_p), c.POINTER(c.c_size_t))
zl_physical_create = bind("zl_physical_create", zl_status, c.c_void_p, c.c_size_t,
    c.POINTER(zl_physical_options), c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_physical_retain = bind("zl_physical_retain", zl_status, c.c_void_p, c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_physical_free = bind("zl_physical_free", None, c.c_void_p)
zl_physical_describe = bind("zl_physical_describe", c.POINTER(zl_physical_info), c.c_void_p)
zl_physical_export = bind("zl_physical_export", zl_status, c.c_void_p, c.POINTER(c.c_int),
    c.POINTER(c.c_void_p))
zl_physical_import = bind("zl_physical_import", zl_status, c.c_void_p, c.c_int, c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_memory_map = bind("zl_memory_map", zl_status, c.c_void_p, c.c_size_t, c.c_void_p, c.POINTER(c.c_void_p))
zl_memory_unmap = bind("zl_memory_unmap", zl_status, c.c_void_p, c.c_size_t, c.POINTER(c.c_void_p))
zl_memory_set_access = bind("zl_memory_set_access", zl_status, c.c_void_p, c.c_size_t, c.c_void_p, zl_access,
    c.POINTER(c.c_void_p))
zl_memory_access = bind("zl_memory_access", zl_access, c.c_void_p, c.c_void_p)
zl_memory_share = bind("zl_memory_share", zl_status, c.c_void_p, c.POINTER(zl_ticket), c.POINTER(c.c_void_p))
zl_memory_open = bind("zl_memory_open", zl_status, c.c_void_p, c.POINTER(zl_ticket), c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_memory_close = bind("zl_memory_close", zl_status, c.c_void_p, c.POINTER(c.c_void_p))
zl_event_create_shared = bind("zl_event_create_shared", zl_status, c.c_void_p, c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_event_share = bind("zl_event_share", zl_status, c.c_void_p, c.POINTER(zl_ticket), c.POINTER(c.c_void_p))
zl_event_open = bind("zl_event_open", zl_status, c.c_void_p, c.POINTER(zl_ticket), c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_peer_query = bind("zl_peer_query", zl_status, c.c_void_p, c.c_void_p, c.POINTER(zl_peer_info),
    c.POINTER(c.c_void_p))
zl_peering_create = bind("zl_peering_create", zl_status, c.c_void_p, c.c_void_p, c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_peering_free = bind("zl_peering_free", None, c.c_void_p)
zl_stream_values = bind("zl_stream_values", zl_status, c.c_void_p, c.POINTER(zl_value_step), c.c_size_t,
    c.POINTER(c.c_void_p))
zl_stream_submit = bind("zl_stream_submit", zl_status, c.c_void_p, c.POINTER(zl_command),
    c.POINTER(c.c_void_p))
zl_in_callback = bind("zl_in_callback", c.c_bool)
zl_graph_create = bind("zl_graph_create", zl_status, c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_graph_free = bind("zl_graph_free", None, c.c_void_p)
zl_graph_clone = bind("zl_graph_clone", zl_status, c.c_void_p, c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_graph_find = bind("zl_graph_find", c.c_void_p, c.c_void_p, c.c_void_p)
zl_graph_describe = bind("zl_graph_describe", c.POINTER(zl_graph_info), c.c_void_p)
zl_graph_set_user = bind("zl_graph_set_user", None, c.c_void_p, c.c_void_p)
zl_graph_node = bind("zl_graph_node", c.c_void_p, c.c_void_p, c.c_size_t)
zl_graph_add = bind("zl_graph_add", zl_status, c.c_void_p, c.POINTER(zl_command), c.POINTER(c.c_void_p),
    c.c_size_t, c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_graph_connect = bind("zl_graph_connect", zl_status, c.c_void_p, c.c_void_p, c.c_void_p,
    c.POINTER(c.c_void_p))
zl_graph_disconnect = bind("zl_graph_disconnect", zl_status, c.c_void_p, c.c_void_p, c.c_void_p,
    c.POINTER(c.c_void_p))
zl_graph_keep = bind("zl_graph_keep", zl_status, c.c_void_p, c.c_void_p, zl_host_function,
    c.POINTER(c.c_void_p))
zl_graph_drop = bind("zl_graph_drop", None, c.c_void_p, c.c_void_p)
zl_node_describe = bind("zl_node_describe", c.POINTER(zl_node_info), c.c_void_p)
zl_node_set = bind("zl_node_set", zl_status, c.c_void_p, c.POINTER(zl_command), c.POINTER(c.c_void_p))
zl_node_remove = bind("zl_node_remove", zl_status, c.c_void_p, c.POINTER(c.c_void_p))
zl_graph_memory = bind("zl_graph_memory", zl_status, c.c_void_p, c.c_bool, c.POINTER(zl_graph_memory_info),
    c.POINTER(c.c_void_p))
zl_is_graph_memory = bind("zl_is_graph_memory", c.c_bool, c.c_void_p)
zl_graph_instantiate = bind("zl_graph_instantiate", zl_status, c.c_void_p, c.POINTER(zl_instance_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_instance_free = bind("zl_instance_free", None, c.c_void_p)
zl_instance_launch = bind("zl_instance_launch", zl_status, c.c_void_p, c.c_void_p, c.POINTER(c.c_void_p))
zl_instance_prepare = bind("zl_instance_prepare", zl_status, c.c_void_p, c.c_void_p, c.POINTER(c.c_void_p))
zl_instance_set = bind("zl_instance_set", zl_status, c.c_void_p, c.c_void_p, c.POINTER(zl_command),
    c.POINTER(c.c_void_p))
zl_instance_command = bind("zl_instance_command", c.POINTER(zl_command), c.c_void_p, c.c_void_p,
    c.POINTER(c.c_bool))
zl_instance_enable = bind("zl_instance_enable", zl_status, c.c_void_p, c.c_void_p, c.c_bool,
    c.POINTER(c.c_void_p))
zl_instance_update = bind("zl_instance_update", zl_status, c.c_void_p, c.c_void_p, c.POINTER(zl_mismatch),
    c.POINTER(c.c_void_p))
zl_capture_begin = bind("zl_capture_begin", zl_status, c.c_void_p, c.c_void_p, c.POINTER(c.c_void_p),
    c.c_size_t, c.POINTER(c.c_void_p))
zl_capture_end = bind("zl_capture_end", zl_status, c.c_void_p, c.POINTER(c.c_void_p))
zl_capture_depend = bind("zl_capture_depend", zl_status, c.c_void_p, c.POINTER(c.c_void_p), c.c_size_t,
    c.c_bool, c.POINTER(c.c_void_p))
zl_capture_invalidate = bind("zl_capture_invalidate", None, c.c_void_p)
zl_capture_describe = bind("zl_capture_describe", c.POINTER(zl_capture_info), c.c_void_p)
zl_event_is_recorded = bind("zl_event_is_recorded", c.c_bool, c.c_void_p)
zl_error_capture_fault = bind("zl_error_capture_fault", zl_capture_fault, c.c_void_p)
zl_is_image = bind("zl_is_image", c.c_bool, c.c_void_p, c.c_size_t)
zl_image_open = bind("zl_image_open", zl_status, c.c_void_p, c.c_size_t, c.POINTER(zl_parse_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_image_open_file = bind("zl_image_open_file", zl_status, c.c_char_p, c.POINTER(zl_parse_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_image_open_loaded = bind("zl_image_open_loaded", zl_status, c.c_void_p, c.POINTER(zl_parse_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_image_free = bind("zl_image_free", None, c.c_void_p)
zl_image_describe = bind("zl_image_describe", c.POINTER(zl_image_info), c.c_void_p)
zl_image_is_stripped = bind("zl_image_is_stripped", c.c_bool, c.c_void_p)
zl_image_library = bind("zl_image_library", c.c_char_p, c.c_void_p, c.c_size_t)
zl_image_module = bind("zl_image_module", zl_status, c.c_void_p, c.c_size_t, c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_image_link = bind("zl_image_link", zl_status, c.c_void_p, c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_is_ir = bind("zl_is_ir", c.c_bool, c.c_void_p, c.c_size_t)
zl_parse_ir = bind("zl_parse_ir", zl_status, c.c_void_p, c.c_size_t, c.POINTER(zl_ir_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_parse_ir_file = bind("zl_parse_ir_file", zl_status, c.c_char_p, c.POINTER(zl_ir_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_target_enumerate = bind("zl_target_enumerate", c.c_char_p, c.c_size_t)
zl_llvm_version = bind("zl_llvm_version", c.c_char_p)
zl_target_pass = bind("zl_target_pass", zl_status, c.c_char_p, c.c_size_t, c.POINTER(zl_pass_info),
    c.POINTER(c.c_void_p))
zl_lower = bind("zl_lower", zl_status, c.c_void_p, c.POINTER(zl_lower_options), c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_emit = bind("zl_emit", zl_status, c.c_void_p, c.POINTER(zl_lower_options), zl_format,
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_lower_llvm = bind("zl_lower_llvm", zl_status, c.c_void_p, c.c_size_t, c.POINTER(zl_lower_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_emit_llvm = bind("zl_emit_llvm", zl_status, c.c_void_p, c.c_size_t, c.POINTER(zl_lower_options), zl_format,
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_code_disassemble = bind("zl_code_disassemble", zl_status, c.c_void_p, c.c_size_t, c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_jit = bind("zl_jit", zl_status, c.c_void_p, c.c_char_p, c.c_size_t, c.POINTER(zl_jit_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_jit_module = bind("zl_jit_module", zl_status, c.c_void_p, c.c_void_p, c.POINTER(zl_jit_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_kernel_emit = bind("zl_kernel_emit", zl_status, c.c_void_p, c.POINTER(c.c_uint32), zl_format,
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_outline = bind("zl_outline", zl_status, c.c_char_p, c.c_size_t, c.POINTER(zl_parse_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_outline_file = bind("zl_outline_file", zl_status, c.c_char_p, c.POINTER(zl_parse_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_outline_image = bind("zl_outline_image", zl_status, c.c_void_p, c.c_bool, c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_cache_measure = bind("zl_cache_measure", zl_status, c.POINTER(c.c_void_p), c.POINTER(zl_cache_info),
    c.POINTER(c.c_void_p))
zl_cache_clear = bind("zl_cache_clear", zl_status, c.POINTER(c.c_void_p))
zl_cache_fill = bind("zl_cache_fill", zl_status, c.c_void_p, c.POINTER(zl_lower_options),
    zl_progress_function, c.c_void_p, c.POINTER(c.c_void_p))
zl_ops_open = bind_ops("zl_ops_open", zl_status, c.c_void_p, c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_ops_free = bind_ops("zl_ops_free", None, c.c_void_p)
zl_number_bytes = bind_ops("zl_number_bytes", c.c_size_t, zl_number)
zl_view_dense = bind_ops("zl_view_dense", zl_view, c.c_void_p, zl_number, c.c_uint32, c.POINTER(c.c_int64))
zl_ops_multiply = bind_ops("zl_ops_multiply", zl_status, c.c_void_p, c.c_void_p, c.POINTER(zl_product),
    c.POINTER(c.c_void_p))
zl_ops_convolve = bind_ops("zl_ops_convolve", zl_status, c.c_void_p, c.c_void_p, c.POINTER(zl_convolution),
    c.POINTER(c.c_void_p))
zl_ops_add = bind_ops("zl_ops_add", zl_status, c.c_void_p, c.c_void_p, c.POINTER(zl_sum),
    c.POINTER(c.c_void_p))
zl_ops_fft = bind_ops("zl_ops_fft", zl_status, c.c_void_p, c.c_void_p, c.POINTER(zl_fft),
    c.POINTER(c.c_void_p))
zl_ops_apply = bind_ops("zl_ops_apply", zl_status, c.c_void_p, c.c_void_p, c.POINTER(zl_elementwise),
    c.POINTER(c.c_void_p))
zl_ops_normalize = bind_ops("zl_ops_normalize", zl_status, c.c_void_p, c.c_void_p,
    c.POINTER(zl_normalization), c.POINTER(c.c_void_p))
zl_ops_normalize_backward = bind_ops("zl_ops_normalize_backward", zl_status, c.c_void_p, c.c_void_p,
    c.POINTER(zl_normalization_gradient), c.POINTER(c.c_void_p))
zl_ops_total = bind_ops("zl_ops_total", zl_status, c.c_void_p, c.c_void_p, c.POINTER(zl_total),
    c.POINTER(c.c_void_p))
zl_ops_reduce = bind_ops("zl_ops_reduce", zl_status, c.c_void_p, c.c_void_p, c.POINTER(zl_reduction),
    c.POINTER(c.c_void_p))
zl_ops_scan = bind_ops("zl_ops_scan", zl_status, c.c_void_p, c.c_void_p, c.POINTER(zl_scan),
    c.POINTER(c.c_void_p))
zl_ops_plan_apply = bind_ops("zl_ops_plan_apply", zl_status, c.c_void_p, c.POINTER(zl_elementwise),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_ops_plan_reduce = bind_ops("zl_ops_plan_reduce", zl_status, c.c_void_p, c.POINTER(zl_reduction),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_ops_plan_scan = bind_ops("zl_ops_plan_scan", zl_status, c.c_void_p, c.POINTER(zl_scan),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_ops_plan_free = bind_ops("zl_ops_plan_free", None, c.c_void_p)
zl_ops_plan_run = bind_ops("zl_ops_plan_run", zl_status, c.c_void_p, c.c_void_p, c.POINTER(zl_slot),
    c.POINTER(c.c_void_p))
zl_ops_draw = bind_ops("zl_ops_draw", zl_status, c.c_void_p, c.c_void_p, c.POINTER(zl_draw),
    c.POINTER(c.c_void_p))
zl_ops_generator_create = bind_ops("zl_ops_generator_create", zl_status, c.c_void_p, zl_engine, c.c_uint32,
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_ops_generator_seed = bind_ops("zl_ops_generator_seed", zl_status, c.c_void_p, c.c_void_p, c.c_uint64,
    c.c_uint64, c.POINTER(c.c_void_p))
zl_ops_generator_free = bind_ops("zl_ops_generator_free", None, c.c_void_p)
zl_profile_start = bind("zl_profile_start", zl_status, c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_profile_stop = bind("zl_profile_stop", zl_status, c.c_void_p, c.POINTER(c.c_void_p))
zl_profile_free = bind("zl_profile_free", None, c.c_void_p)
zl_profile_row_at = bind("zl_profile_row_at", c.POINTER(zl_profile_row), c.c_void_p, c.c_size_t)
zl_profile_table = bind("zl_profile_table", zl_status, c.c_void_p, c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_profile_trace = bind("zl_profile_trace", zl_status, c.c_void_p, c.POINTER(c.c_void_p),
    c.POINTER(c.c_void_p))
zl_timer_start = bind("zl_timer_start", zl_status, c.c_void_p, c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_timer_stop = bind("zl_timer_stop", zl_status, c.c_void_p, c.POINTER(c.c_void_p))
zl_timer_elapsed = bind("zl_timer_elapsed", zl_status, c.c_void_p, c.POINTER(c.c_double),
    c.POINTER(c.c_void_p))
zl_timer_free = bind("zl_timer_free", None, c.c_void_p)
zl_source_compile = bind("zl_source_compile", zl_status, c.c_char_p, c.c_size_t, c.POINTER(zl_source_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_source_compile_file = bind("zl_source_compile_file", zl_status, c.c_char_p, c.POINTER(zl_source_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_source_compiler = bind("zl_source_compiler", zl_status, c.POINTER(zl_source_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_compilation_ptx = bind("zl_compilation_ptx", c.c_char_p, c.c_void_p)
zl_compilation_warnings = bind("zl_compilation_warnings", c.c_char_p, c.c_void_p)
zl_compilation_lowered_name = bind("zl_compilation_lowered_name", c.c_char_p, c.c_void_p, c.c_size_t)
zl_compilation_input = bind("zl_compilation_input", c.c_char_p, c.c_void_p, c.c_size_t)
zl_compilation_was_cached = bind("zl_compilation_was_cached", c.c_bool, c.c_void_p)
zl_compilation_free = bind("zl_compilation_free", None, c.c_void_p)
zl_tensor_map_encode = bind("zl_tensor_map_encode", zl_status, c.c_void_p, c.POINTER(zl_tensor_map_options),
    c.POINTER(zl_tensor_map), c.POINTER(c.c_void_p))
zl_tensor_map_set_address = bind("zl_tensor_map_set_address", zl_status, c.c_void_p, c.POINTER(zl_tensor_map),
    c.c_void_p, c.POINTER(c.c_void_p))
zl_texture_array_create = bind("zl_texture_array_create", zl_status, c.c_void_p, c.POINTER(zl_texture_layout),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_texture_array_free = bind("zl_texture_array_free", None, c.c_void_p)
zl_texture_array_level = bind("zl_texture_array_level", zl_status, c.c_void_p, c.c_uint32,
    c.POINTER(zl_texture_level), c.POINTER(c.c_void_p))
zl_texture_create = bind("zl_texture_create", zl_status, c.c_void_p, c.POINTER(zl_texture_options),
    c.POINTER(c.c_void_p), c.POINTER(c.c_void_p))
zl_texture_free = bind("zl_texture_free", None, c.c_void_p)
zl_texture_handle = bind("zl_texture_handle", c.c_uint64, c.c_void_p)
