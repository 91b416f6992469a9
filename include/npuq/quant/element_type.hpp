#pragma once

#include <npuq/base/integer.hpp>

#include <string_view>

namespace npuq {

/// The type of a tensor's elements. `unknown` stands for a type that inference has yet to find, and `resource` is the
/// handle of a variable. Only a constant that DEQUANTIZE reads can be `float16`. Only the Signal operators compute on
/// uint32 and uint64; others move or cast them.
enum class element_type : int {
    unknown,
    int8,
    uint8,
    int16,
    int32,
    int64,
    float32,
    boolean,
    uint32,
    uint64,
    resource,
    float16
};

constexpr std::string_view name_of(element_type type) {
    constexpr const char* names[] = {"unknown", "int8", "uint8",  "int16",  "int32",    "int64",
                                     "float32", "bool", "uint32", "uint64", "resource", "float16"};
    return names[static_cast<int>(type)];
}

NPUQ_PER_ISA constexpr int bytes_of(element_type type) {
    switch (type) {
    case element_type::int16:
    case element_type::float16: return 2;
    case element_type::int32:
    case element_type::uint32:
    case element_type::float32: return 4;
    case element_type::int64:
    case element_type::uint64: return 8;
    default: return 1;
    }
}

constexpr bool is_wide_unsigned(element_type type) {
    return type == element_type::uint32 || type == element_type::uint64;
}

/// int32 for uint32 and int64 for uint64, which can carry their bits. Any other type stays as it is.
constexpr element_type carrier_of(element_type type) {
    return type == element_type::uint32   ? element_type::int32
           : type == element_type::uint64 ? element_type::int64
                                          : type;
}

/// The values of an integer or Boolean type, as far as an i64 holds them.
NPUQ_PER_ISA constexpr interval range_of(element_type type) {
    if (type == element_type::uint8) return {.low = 0, .high = 255};
    if (type == element_type::boolean) return {.low = 0, .high = 1};
    if (type == element_type::uint32) return {.low = 0, .high = 0xffffffff};
    const auto high = static_cast<i64>(~u64{0} >> (65 - 8 * bytes_of(type)));
    return {.low = type == element_type::uint64 ? 0 : -high - 1, .high = high};
}

/// The nearest value that an integer type holds.
NPUQ_PER_ISA constexpr i64 saturate(i64 value, element_type type) {
    return clamp(value, range_of(type).low, range_of(type).high);
}

/// Whether activations of this type carry a scale and a zero point.
constexpr bool is_quantized(element_type type) {
    return type == element_type::int8 || type == element_type::uint8 || type == element_type::int16;
}

template <element_type Type>
constexpr auto zero_of() {
    if constexpr (Type == element_type::int8) return i8{};
    else if constexpr (Type == element_type::int16) return i16{};
    else if constexpr (Type == element_type::int32) return i32{};
    else if constexpr (Type == element_type::int64) return i64{};
    else if constexpr (Type == element_type::uint32) return u32{};
    else if constexpr (Type == element_type::uint64) return u64{};
    else if constexpr (Type == element_type::float32) return float{};
    else return u8{};
}

/// The C++ type that stores elements of a type. Booleans are bytes.
template <element_type Type>
using storage_of = decltype(zero_of<Type>());

/// Calls `use` with a zero of the C++ type that stores elements of `type`, which turns a run-time type into a static
/// one.
NPUQ_PER_ISA constexpr decltype(auto) with_storage(element_type type, auto&& use) {
    switch (type) {
    case element_type::int8: return use(i8{});
    case element_type::int16: return use(i16{});
    case element_type::int32: return use(i32{});
    case element_type::int64: return use(i64{});
    case element_type::uint32: return use(u32{});
    case element_type::uint64: return use(u64{});
    case element_type::float32: return use(float{});
    default: return use(u8{});
    }
}

}  // namespace npuq
