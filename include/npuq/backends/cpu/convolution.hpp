#pragma once

#include <npuq/backends/cpu/across_depthwise.hpp>
#include <npuq/backends/cpu/across_tiles.hpp>
#include <npuq/backends/cpu/lane_tiles.hpp>

#include <iterator>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// The output pixels, and the vectors of output channels, whose sums are held in registers together.
struct tile {
    int pixels, vectors;
};

inline constexpr tile tiles[] = {{1, 1}, {3, 1}, {4, 1}, {5, 1}, {8, 1}, {2, 2}, {3, 2}, {4, 2}, {6, 2},
                                 {8, 2}, {3, 3}, {8, 3}, {1, 4}, {3, 4}, {4, 4}, {5, 4}, {6, 4}};

/// Which code runs a convolution.
struct convolution_variant {
    dot_form form;
    bool depthwise;
    int tile_index = 0;

    static constexpr convolution_variant numbered(int n) {
        return {static_cast<dot_form>(n / 2 % 4), n % 2 == 1, n / 8};
    }
    constexpr int number() const { return 8 * tile_index + 2 * static_cast<int>(form) + (depthwise ? 1 : 0); }

    constexpr bool goes_across(const simd::unit& unit) const {
        return unit.sums_across && (!depthwise || form == dot_form::bytes);
    }

    constexpr bool exists_for(const simd::unit& unit) const {
        const auto [pixels, vectors] = tiles[tile_index];
        if ((form == dot_form::long_halves && tile_index > 0) || (depthwise && vectors > 1)) return false;
        if (goes_across(unit)) return form != dot_form::whole_words && tile_index < (depthwise ? 1 : 2);
        if (form == dot_form::whole_words ? !unit.sums_across : form == dot_form::bytes && !unit.byte_dots)
            return false;
        return (pixels + 1) * vectors + 2 <= unit.registers || pixels * vectors <= 4;
    }
};

struct convolution : convolution_form {
    static constexpr std::string_view name = "convolution";
    static constexpr int variants = 8 * static_cast<int>(std::size(tiles));

    template <simd::instruction_set Isa, int Variant>
    status run(const operands& memory) const {
        constexpr auto v = convolution_variant::numbered(Variant);
        constexpr tile shape = tiles[v.tile_index];
        if constexpr (!v.exists_for(Isa::description)) return no_such_variant;
        else if constexpr (v.goes_across(Isa::description) && v.depthwise) across_depthwise<Isa>{*this, memory}.run();
        else if constexpr (v.goes_across(Isa::description))
            across_tiles<Isa, v.form, shape.pixels>{*this, memory}.run();
        else lane_tiles<Isa, v.form, v.depthwise, shape.pixels, shape.vectors>{*this, memory}.run();
        return {};
    }

    /// What layers of one shape differ in.
    struct levels {
        int input_zero_point = 0, weight_zero_point = 0, output_zero_point = 0;
        clamp_range range;
    };

    constexpr levels own_levels() const {
        return {input_zero_point, weight_zero_point, output.zero_point, output.range};
    }
    constexpr convolution with(const levels& other) const {
        convolution k = *this;
        k.input_zero_point = other.input_zero_point, k.weight_zero_point = other.weight_zero_point;
        k.output.zero_point = other.output_zero_point, k.output.range = other.range;
        return k;
    }
};

NPUQ_INLINE_END

}  // namespace npuq::kernels
