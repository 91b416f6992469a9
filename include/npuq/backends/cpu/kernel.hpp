#pragma once

#include <npuq/backends/cpu/vectors.hpp>
#include <npuq/base/device.hpp>
#include <npuq/plan/step.hpp>

#include <cstddef>

NPUQ_INLINE_BEGIN

namespace npuq {

/// The memory of one step, in the order that its kernel documents. The names in `kernels` depend on the compiler's
/// flags, and this one must not, since a step may be run by a source file that has other flags.
struct kernel_operands {
    std::byte* pointers[plan::step::most_operands];
    plan::stripe rows;  ///< for a kernel that takes stripes

    template <class T>
    NPUQ_PER_ISA T* get(int index) const {
        return reinterpret_cast<T*>(pointers[index]);
    }
};

}  // namespace npuq

namespace npuq::kernels {

using operands = kernel_operands;

/// A kernel is its own parameter struct: a constant in a static model, and a variable in a model loaded at run time.
/// What must be known when it is compiled, such as a tile shape or an element type, is its variant.
template <class T>
concept kernel = named<T> && word_struct<T> && requires(const T k, const operands& memory) {
    { T::variants } -> std::convertible_to<int>;
    k.template run<simd::portable, 0>(memory);
};

/// The variant of a kernel that has one for each type, the quantized ones first; and its element.
constexpr int variant_for(element_type type) {
    return static_cast<int>(type == element_type::boolean ? element_type::uint8 : type) - 1;
}
constexpr element_type type_of_variant(int variant) { return static_cast<element_type>(variant + 1); }
inline constexpr int quantized_variants = 3, all_variants = 6;

template <int Variant>
using element_of = storage_of<type_of_variant(Variant)>;

inline constexpr status no_such_variant =
    status::failure("a step names a variant of its kernel that this instruction set does not have");

/// Runs a kernel. One that can fail returns a status.
template <simd::instruction_set Isa, int Variant, class Kernel>
status launch(const Kernel& k, const operands& memory) {
    if constexpr (std::is_void_v<decltype(k.template run<Isa, Variant>(memory))>) {
        k.template run<Isa, Variant>(memory);
        return {};
    } else {
        return k.template run<Isa, Variant>(memory);
    }
}

}  // namespace npuq::kernels

NPUQ_INLINE_END
