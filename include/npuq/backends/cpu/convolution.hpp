#pragma once

#include <npuq/backends/cpu/across_tiles.hpp>
#include <npuq/backends/cpu/lane_tiles.hpp>

#include <array>

// The CPU's kernel for convolutions, depthwise convolutions and fully connected layers. convolution_form.hpp defines
// the terms. Lowering chooses a variant for each layer, and the variant selects one of two implementations:
// `lane_tiles`, or `across_tiles` on an instruction set that sums across its vectors.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// The output pixels, and the vectors of output channels, whose sums are held in registers together.
struct tile {
    int pixels, vectors;
};

/// The tiles that lowering chooses from. The largest fill 24 of 32 registers with sums. A variant holds an index.
inline constexpr tile tiles[] = {
    {.pixels = 1, .vectors = 1}, {.pixels = 3, .vectors = 1}, {.pixels = 4, .vectors = 1}, {.pixels = 5, .vectors = 1},
    {.pixels = 8, .vectors = 1}, {.pixels = 2, .vectors = 2}, {.pixels = 3, .vectors = 2}, {.pixels = 4, .vectors = 2},
    {.pixels = 6, .vectors = 2}, {.pixels = 8, .vectors = 2}, {.pixels = 3, .vectors = 3}, {.pixels = 8, .vectors = 3},
    {.pixels = 1, .vectors = 4}, {.pixels = 3, .vectors = 4}, {.pixels = 4, .vectors = 4}, {.pixels = 5, .vectors = 4},
    {.pixels = 6, .vectors = 4}, {.pixels = 2, .vectors = 1}, {.pixels = 16, .vectors = 1}};

/// The choices that select the code for a convolution. They travel as one number, which becomes a template argument.
struct convolution_variant {
    static constexpr int forms = 5;             ///< The values of `dot_form`.
    static constexpr int per_tile = 2 * forms;  ///< Each form is depthwise or not.

    dot_form form;
    bool depthwise;
    int tile_index = 0;

    /// The variant whose `number()` is `n`.
    static constexpr convolution_variant numbered(int n) {
        return {.form = static_cast<dot_form>(n / 2 % forms), .depthwise = n % 2 == 1, .tile_index = n / per_tile};
    }
    constexpr int number() const { return per_tile * tile_index + 2 * static_cast<int>(form) + (depthwise ? 1 : 0); }

    /// Whether `across_tiles` runs this variant, and not `lane_tiles`.
    constexpr bool goes_across(const simd::unit& unit) const {
        return unit.sums_across && form <= (depthwise ? dot_form::halves : dot_form::long_halves);
    }

    /// Whether this variant is compiled for an instruction set.
    constexpr bool exists_for(const simd::unit& unit) const {
        const auto [pixels, vectors] = tiles[tile_index];
        if (goes_across(unit)) return vectors == 1 && pixels <= (form == dot_form::long_halves ? 2 : 3);
        if (pixels == 2 && vectors == 1) return false;                           // it is only for summing across
        if (pixels > 8 && (depthwise || form != dot_form::bytes)) return false;  // it would gain too little there
        if (form == dot_form::long_halves && tile_index > 0) return false;
        if (depthwise && vectors > 1) return false;
        if (form == dot_form::whole_words && !(unit.sums_across && depthwise)) return false;
        if (form == dot_form::bytes && !unit.byte_dots) return false;
        if (unit.pairs_steps && form != dot_form::floats) return registers_for_pairs(pixels, vectors) <= unit.registers;

        // Beside the sums, a step needs its vectors of weights, one of input and one for an intermediate value.
        // The smallest tiles are allowed even if they spill.
        // Helium, which sums across, multiplies floats by an input in a scalar register, and so needs neither.
        const int working_registers = form == dot_form::floats && unit.sums_across && !depthwise ? 0 : 2;
        constexpr int sums_always_allowed = 4;
        const int sums = pixels * vectors;
        return sums + vectors + working_registers <= unit.registers || sums <= sums_always_allowed;
    }
};

/// The kernel. Its operands are those of `convolution_form::operand_index`.
struct convolution : convolution_form {
    static constexpr std::string_view name = "convolution";
    static constexpr int variants = convolution_variant::per_tile * static_cast<int>(std::size(tiles));

    template <simd::instruction_set Isa, int Variant>
    status run(const operands& memory) const {
        constexpr auto variant = convolution_variant::numbered(Variant);
        constexpr tile shape = tiles[variant.tile_index];
        if constexpr (!variant.exists_for(Isa::description)) {
            return no_such_variant;
        } else if constexpr (!variant.goes_across(Isa::description)) {
            lane_tiles<Isa, variant.form, variant.depthwise, shape.pixels, shape.vectors>{*this, memory}.run();
        } else {
            across_tiles<Isa, variant.form, variant.depthwise, shape.pixels>{*this, memory}.run();
        }
        return {};
    }

    /// The zero points and the clamp. Layers that differ only in these can share one copy of the kernel's code, which
    /// then takes them at run time.
    struct levels {
        int input_zero_point = 0;
        int weight_zero_point = 0;
        int output_zero_point = 0;
        clamp_range range;
    };

    constexpr levels own_levels() const {
        return {.input_zero_point = input_zero_point,
                .weight_zero_point = weight_zero_point,
                .output_zero_point = output.zero_point,
                .range = output.range};
    }

    /// A copy of this convolution with other zero points and another clamp.
    constexpr convolution with(const levels& other) const {
        convolution changed = *this;
        changed.input_zero_point = other.input_zero_point;
        changed.weight_zero_point = other.weight_zero_point;
        changed.output.zero_point = other.output_zero_point;
        changed.output.range = other.range;
        return changed;
    }
};

NPUQ_INLINE_END

}  // namespace npuq::kernels
