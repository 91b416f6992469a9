#pragma once

#include <npuq/ops/operator.hpp>

// What npuq needs of TOSA's schema, versions 1.0 and 1.1. Each table has a namespace that lists its fields in their
// order, which gives each its number.
namespace npuq::tosa::schema {

inline constexpr std::string_view identifier = "TOSA";
inline constexpr int major_version = 1, newest_minor_version = 1;

// clang-format off
namespace root { enum : int { version, regions }; }
namespace version { enum : int { major_number, minor_number }; }
namespace region { enum : int { name, blocks }; }
namespace block { enum : int { name, operators, tensors, inputs, outputs, shapes }; }
namespace tensor { enum : int { name, shape, type, data, variable, is_unranked, variable_name, offset, size }; }
namespace shape { enum : int { name, rank, data }; }
namespace operation { enum : int { code, attribute_type, attribute, inputs, outputs }; }

// The attributes. An operator on one axis has that first, and TRANSPOSE has its permutation there.
namespace first { enum : int { field }; }
namespace convolution { enum : int { pad, stride, dilation }; }
namespace pool { enum : int { kernel, stride, pad }; }
namespace clamp { enum : int { min_val, max_val }; }
namespace rescale { enum : int { scale32, rounding_mode, per_channel, input_unsigned, output_unsigned }; }

namespace rounding_mode { enum : int { unknown, single_round, inexact_round, double_round }; }
namespace resize_mode { enum : int { unknown, nearest, bilinear }; }

/// `DType`.
inline constexpr const char* type_names[] = {
    "unknown", "bool", "int4", "int8", "int16", "int32", "int48", "fp32", "fp16", "bf16", "shape", "fp8e4m3", "fp8e5m2",
    "fp6e2m3", "fp6e3m2", "fp4e2m1", "fp8ue8m0", "int64", "mxint8"};
inline constexpr int int48_bytes = 6;

/// An int48 is held as an int64.
inline constexpr element_type element_types[] = {
    element_type::unknown, element_type::boolean, element_type::unknown, element_type::int8, element_type::int16,
    element_type::int32, element_type::int64};

/// `Op`, as far as version 1.0 has it.
enum class code : int {
    unknown, argmax, avg_pool2d, conv2d, conv3d, depthwise_conv2d, fft2d, matmul, max_pool2d, rfft2d, transpose_conv2d,
    clamp, erf, sigmoid, tanh, add, arithmetic_right_shift, bitwise_and, bitwise_or, bitwise_xor, intdiv, logical_and,
    logical_left_shift, logical_right_shift, logical_or, logical_xor, maximum, minimum, mul, pow, sub, table, abs,
    bitwise_not, ceil, clz, cos, exp, floor, log, logical_not, negate, reciprocal, rsqrt, sin, select, equal, greater,
    greater_equal, reduce_all, reduce_any, reduce_max, reduce_min, reduce_product, reduce_sum, concat, pad, reshape,
    reverse, slice, tile, transpose, gather, scatter, resize, cast, rescale, constant, identity, custom, cond_if,
    while_loop, variable, variable_write, variable_read, const_shape};

/// An operator of the schema. One that lies outside the integer profile and the extensions that npuq has takes no types.
struct operator_kind {
    std::string_view name;
    int inputs = 0;
    type_set types{};  ///< of its first input
};

inline constexpr type_set narrow{element_type::int8, element_type::int16}, words{element_type::int32},
    booleans{element_type::boolean}, integers{element_type::int8, element_type::int16, element_type::int32},
    castable{element_type::boolean, element_type::int8, element_type::int16, element_type::int32},
    scalable{element_type::int8, element_type::int16, element_type::int32, element_type::int64},
    any{element_type::boolean, element_type::int8, element_type::int16, element_type::int32, element_type::int64};

/// By their codes.
inline constexpr operator_kind operators[] = {
    {"UNKNOWN"}, {"ARGMAX", 1, narrow}, {"AVG_POOL2D", 3, narrow}, {"CONV2D", 5, narrow}, {"CONV3D", 5, narrow},
    {"DEPTHWISE_CONV2D", 5, narrow}, {"FFT2D"}, {"MATMUL", 4, narrow}, {"MAX_POOL2D", 1, narrow}, {"RFFT2D"},
    {"TRANSPOSE_CONV2D", 5, narrow}, {"CLAMP", 1, narrow}, {"ERF"}, {"SIGMOID"}, {"TANH"}, {"ADD", 2, words},
    {"ARITHMETIC_RIGHT_SHIFT", 2, integers}, {"BITWISE_AND", 2, integers}, {"BITWISE_OR", 2, integers},
    {"BITWISE_XOR", 2, integers}, {"INTDIV", 2, words}, {"LOGICAL_AND", 2, booleans},
    {"LOGICAL_LEFT_SHIFT", 2, integers}, {"LOGICAL_RIGHT_SHIFT", 2, integers}, {"LOGICAL_OR", 2, booleans},
    {"LOGICAL_XOR", 2, booleans}, {"MAXIMUM", 2, words}, {"MINIMUM", 2, words}, {"MUL", 3, integers}, {"POW"},
    {"SUB", 2, words}, {"TABLE", 2, narrow}, {"ABS", 1, words}, {"BITWISE_NOT", 1, integers}, {"CEIL"},
    {"CLZ", 1, words}, {"COS"}, {"EXP"}, {"FLOOR"}, {"LOG"}, {"LOGICAL_NOT", 1, booleans}, {"NEGATE", 3, integers},
    {"RECIPROCAL"}, {"RSQRT"}, {"SIN"}, {"SELECT", 3, booleans}, {"EQUAL", 2, words}, {"GREATER", 2, words},
    {"GREATER_EQUAL", 2, words}, {"REDUCE_ALL", 1, booleans}, {"REDUCE_ANY", 1, booleans}, {"REDUCE_MAX", 1, integers},
    {"REDUCE_MIN", 1, integers}, {"REDUCE_PRODUCT"}, {"REDUCE_SUM", 1, words}, {"CONCAT", many, any}, {"PAD", 3, any},
    {"RESHAPE", 2, any}, {"REVERSE", 1, any}, {"SLICE", 3, any}, {"TILE", 2, any}, {"TRANSPOSE", 1, any},
    {"GATHER", 2, integers}, {"SCATTER", 3, integers}, {"RESIZE", 4, narrow}, {"CAST", 1, castable},
    {"RESCALE", 5, scalable}, {"CONST", 0, any}, {"IDENTITY", 1, any}, {"CUSTOM"}, {"COND_IF"}, {"WHILE_LOOP"},
    {"VARIABLE"}, {"VARIABLE_WRITE"}, {"VARIABLE_READ"}, {"CONST_SHAPE", 0, any}};
// clang-format on

}  // namespace npuq::tosa::schema
