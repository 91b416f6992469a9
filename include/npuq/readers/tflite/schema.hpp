#pragma once

#include <npuq/quant/element_type.hpp>

// What npuq needs of TFLite's schema, and of the conventions that Vela adds to it. operator_schema.hpp has the options
// and the inputs of each builtin operator.
//
// A file knows a field of a table only by its number, which is its place in the schema. So each table has a namespace
// here that lists its fields in that order. Where a name is not the schema's own, the comment above gives that.
namespace npuq::tflite::schema {

inline constexpr int version = 3;

/// A file starts with a header: the offset of its `Model` table, and then this identifier.
inline constexpr const char* identifier = "TFL3";
inline constexpr int identifier_at = 4, identifier_bytes = 4, header_bytes = identifier_at + identifier_bytes;

// clang-format off

/// `Model`, the root. `signatures` is signature_defs.
namespace model {
enum : int { version, operator_codes, subgraphs, description, buffers, metadata_buffer, metadata, signatures };
}

/// `SubGraph`.
namespace subgraph { enum : int { tensors, inputs, outputs, operators }; }

/// `Tensor`.
namespace tensor {
enum : int { shape, type, buffer, name, quantization, is_variable, sparsity, shape_signature, has_rank, variant_tensors,
             external_buffer };
}

/// `QuantizationParameters`. A union such as `details` takes two fields: which member it holds, and that member.
namespace quantization { enum : int { min, max, scale, zero_point, details_type, details, quantized_dimension }; }

/// `OperatorCode`. `small_code` is deprecated_builtin_code, `custom_name` is custom_code, and `code` is builtin_code.
namespace operator_code { enum : int { small_code, custom_name, version, code }; }

/// `Operator`. `code_index` is opcode_index, and `options` is builtin_options.
namespace operation {
enum : int { code_index, inputs, outputs, builtin_options_type, options, custom_options, custom_options_format,
             mutating_variable_inputs, intermediates, large_custom_options_offset, large_custom_options_size };
}

/// `Buffer`.
namespace buffer { enum : int { data, offset, size }; }

/// `SignatureDef`. `key` is signature_key, and `subgraph` is subgraph_index.
namespace signature { enum : int { inputs, outputs, key, deprecated_tag, subgraph }; }

/// `TensorMap`, which names an input or an output in a signature. `tensor` is tensor_index.
namespace tensor_map { enum : int { name, tensor }; }

/// `Metadata`.
namespace metadata { enum : int { name, buffer }; }

/// The codes in `TensorType` of the types that npuq has.
namespace tensor_type {
enum : int { float32 = 0, float16 = 1, int32 = 2, uint8 = 3, int64 = 4, boolean = 6, int16 = 7, int8 = 9, uint64 = 12, resource = 13, uint32 = 15, int4 = 17 };
}

/// The name of each `TensorType`, by its code.
inline constexpr const char* type_names[] = {
    "float32", "float16", "int32", "uint8", "int64", "string", "bool", "int16", "complex64", "int8", "float64",
    "complex128", "uint64", "resource", "variant", "uint32", "uint16", "int4", "bfloat16"};

/// The name of each `BuiltinOperator`, by its code.
inline constexpr const char* operator_names[] = {
    "ADD", "AVERAGE_POOL_2D", "CONCATENATION", "CONV_2D", "DEPTHWISE_CONV_2D", "DEPTH_TO_SPACE", "DEQUANTIZE",
    "EMBEDDING_LOOKUP", "FLOOR", "FULLY_CONNECTED", "HASHTABLE_LOOKUP", "L2_NORMALIZATION", "L2_POOL_2D",
    "LOCAL_RESPONSE_NORMALIZATION", "LOGISTIC", "LSH_PROJECTION", "LSTM", "MAX_POOL_2D", "MUL", "RELU",
    "RELU_N1_TO_1", "RELU6", "RESHAPE", "RESIZE_BILINEAR", "RNN", "SOFTMAX", "SPACE_TO_DEPTH", "SVDF", "TANH",
    "CONCAT_EMBEDDINGS", "SKIP_GRAM", "CALL", "CUSTOM", "EMBEDDING_LOOKUP_SPARSE", "PAD",
    "UNIDIRECTIONAL_SEQUENCE_RNN", "GATHER", "BATCH_TO_SPACE_ND", "SPACE_TO_BATCH_ND", "TRANSPOSE", "MEAN", "SUB",
    "DIV", "SQUEEZE", "UNIDIRECTIONAL_SEQUENCE_LSTM", "STRIDED_SLICE", "BIDIRECTIONAL_SEQUENCE_RNN", "EXP",
    "TOPK_V2", "SPLIT", "LOG_SOFTMAX", "DELEGATE", "BIDIRECTIONAL_SEQUENCE_LSTM", "CAST", "PRELU", "MAXIMUM",
    "ARG_MAX", "MINIMUM", "LESS", "NEG", "PADV2", "GREATER", "GREATER_EQUAL", "LESS_EQUAL", "SELECT", "SLICE",
    "SIN", "TRANSPOSE_CONV", "SPARSE_TO_DENSE", "TILE", "EXPAND_DIMS", "EQUAL", "NOT_EQUAL", "LOG", "SUM", "SQRT",
    "RSQRT", "SHAPE", "POW", "ARG_MIN", "FAKE_QUANT", "REDUCE_PROD", "REDUCE_MAX", "PACK", "LOGICAL_OR", "ONE_HOT",
    "LOGICAL_AND", "LOGICAL_NOT", "UNPACK", "REDUCE_MIN", "FLOOR_DIV", "REDUCE_ANY", "SQUARE", "ZEROS_LIKE", "FILL",
    "FLOOR_MOD", "RANGE", "RESIZE_NEAREST_NEIGHBOR", "LEAKY_RELU", "SQUARED_DIFFERENCE", "MIRROR_PAD", "ABS",
    "SPLIT_V", "UNIQUE", "CEIL", "REVERSE_V2", "ADD_N", "GATHER_ND", "COS", "WHERE", "RANK", "ELU",
    "REVERSE_SEQUENCE", "MATRIX_DIAG", "QUANTIZE", "MATRIX_SET_DIAG", "ROUND", "HARD_SWISH", "IF", "WHILE",
    "NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5", "SCATTER_ND", "SELECT_V2", "DENSIFY", "SEGMENT_SUM",
    "BATCH_MATMUL", "PLACEHOLDER_FOR_GREATER_OP_CODES", "CUMSUM", "CALL_ONCE", "BROADCAST_TO", "RFFT2D", "CONV_3D",
    "IMAG", "REAL", "COMPLEX_ABS", "HASHTABLE", "HASHTABLE_FIND", "HASHTABLE_IMPORT", "HASHTABLE_SIZE",
    "REDUCE_ALL", "CONV_3D_TRANSPOSE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "BROADCAST_ARGS",
    "RANDOM_STANDARD_NORMAL", "BUCKETIZE", "RANDOM_UNIFORM", "MULTINOMIAL", "GELU", "DYNAMIC_UPDATE_SLICE",
    "RELU_0_TO_1", "UNSORTED_SEGMENT_PROD", "UNSORTED_SEGMENT_MAX", "UNSORTED_SEGMENT_SUM", "ATAN2",
    "UNSORTED_SEGMENT_MIN", "SIGN", "BITCAST", "BITWISE_XOR", "RIGHT_SHIFT", "STABLEHLO_LOGISTIC", "STABLEHLO_ADD",
    "STABLEHLO_DIVIDE", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM", "STABLEHLO_RESHAPE", "STABLEHLO_CLAMP",
    "STABLEHLO_CONCATENATE", "STABLEHLO_BROADCAST_IN_DIM", "STABLEHLO_CONVOLUTION", "STABLEHLO_SLICE",
    "STABLEHLO_CUSTOM_CALL", "STABLEHLO_REDUCE", "STABLEHLO_ABS", "STABLEHLO_AND", "STABLEHLO_COSINE",
    "STABLEHLO_EXPONENTIAL", "STABLEHLO_FLOOR", "STABLEHLO_LOG", "STABLEHLO_MINIMUM", "STABLEHLO_NEGATE",
    "STABLEHLO_OR", "STABLEHLO_POWER", "STABLEHLO_REMAINDER", "STABLEHLO_RSQRT", "STABLEHLO_SELECT",
    "STABLEHLO_SUBTRACT", "STABLEHLO_TANH", "STABLEHLO_SCATTER", "STABLEHLO_COMPARE", "STABLEHLO_CONVERT",
    "STABLEHLO_DYNAMIC_SLICE", "STABLEHLO_DYNAMIC_UPDATE_SLICE", "STABLEHLO_PAD", "STABLEHLO_IOTA",
    "STABLEHLO_DOT_GENERAL", "STABLEHLO_REDUCE_WINDOW", "STABLEHLO_SORT", "STABLEHLO_WHILE", "STABLEHLO_GATHER",
    "STABLEHLO_TRANSPOSE", "DILATE", "STABLEHLO_RNG_BIT_GENERATOR", "REDUCE_WINDOW", "STABLEHLO_COMPOSITE",
    "STABLEHLO_SHIFT_LEFT", "STABLEHLO_CBRT", "STABLEHLO_CASE",};
// clang-format on

/// The codes in `BuiltinOperator` that need special treatment.
inline constexpr int custom_operator = 32, quantize = 114, call_once = 129, var_handle = 142;

/// What `small_code`, a single byte, holds for each operator whose code is this or more.
inline constexpr int placeholder_for_greater_op_codes = 127;

/// The buffer of a tensor without data. The schema keeps it empty.
inline constexpr int no_buffer = 0;

/// The inputs of the custom operator `ethos-u`, which runs one command stream.
namespace ethos_u {
enum : int {
    payload,       ///< a constant: the command stream, with the driver's header
    constants,     ///< a constant: the encoded weights, biases and LUTs
    scratch,       ///< stands for the part of the arena that the stream addresses
    fast_scratch,  ///< stands for the fast memory, which a driver with dedicated SRAM replaces by that
    first_tensor,  ///< from here on, the model's tensors that the stream reads
};
}  // namespace ethos_u

/// The custom options of an `ethos-u` operator: the number 1 as a FlexBuffer, which says that the payload is COP1.
inline constexpr const char* npu_options = "\1\4\1";

/// The name of the metadata that holds a memory plan: an array of int32, with a header and then each tensor's offset.
inline constexpr const char* plan_name = "OfflineMemoryAllocation";

/// The int32 values of that header.
namespace plan_header {
enum : int { version, subgraph_count, tensor_count, field_count };
}

/// Returns the element type with a code of `TensorType`, or `unknown` for a type that npuq lacks.
constexpr element_type type_of(int code) {
    switch (code) {
    case tensor_type::float32: return element_type::float32;
    case tensor_type::float16: return element_type::float16;
    case tensor_type::int32: return element_type::int32;
    case tensor_type::uint8: return element_type::uint8;
    case tensor_type::int64: return element_type::int64;
    case tensor_type::boolean: return element_type::boolean;
    case tensor_type::int16: return element_type::int16;
    case tensor_type::int8: return element_type::int8;
    case tensor_type::uint32: return element_type::uint32;
    case tensor_type::uint64: return element_type::uint64;
    case tensor_type::resource: return element_type::resource;
    default: return element_type::unknown;
    }
}

}  // namespace npuq::tflite::schema
