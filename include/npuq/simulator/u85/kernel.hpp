#pragma once

#include <npuq/base/small_list.hpp>
#include <npuq/simulator/geometry.hpp>
#include <npuq/simulator/lut.hpp>
#include <npuq/simulator/rounding.hpp>
#include <npuq/simulator/u85/commands.hpp>

// One operation of the Ethos-U85 as plain values, which read_kernel.hpp takes from the registers. Names in capitals are
// registers or commands, and `isa` has the values of their fields. In a chain, adjacent operations pass their blocks
// on through chain buffers inside the NPU, and not through memory; see chain.hpp.
namespace npuq::simulation::u85 {

using isa::accumulator_input;
using isa::activation_function;
using isa::elementwise_mode;
using isa::pooling_mode;
using isa::storage_mode;

/// Where the values of the IFM, IFM2 or OFM are. For `chained`, the feature map's region is the number of a chain
/// buffer.
struct placement {
    storage_mode storage = storage_mode::none;
    bool is_scalar = false;
    int scalar = 0;  ///< its value, less the zero point

    constexpr bool in_memory() const { return storage == storage_mode::tile2x2; }
    constexpr bool chained() const { return storage == storage_mode::chained; }
};

/// The factor and the rounding that IFM_SCALE, IFM2_SCALE or OFM_SCALE holds.
struct scaling {
    channel_scale factor{};
    rounding round{};

    constexpr i64 operator()(i64 value) const { return factor.apply(value, round); }
    constexpr bool is_unit() const { return factor.scale == i64{1} << min(factor.shift, 62); }
};

/// Along one axis, RESIZE takes output i from the position (i d + offset) / n of the IFM.
struct resize_axis {
    int n = 1;
    int d = 1;
    int offset = 0;
    int block_step = 0;  ///< from the first output of a block to its last, in units of 1 / n

    /// The pixel at or before the position, which may be -1, and how many n-ths beyond it the position is.
    constexpr int pixel(int output) const { return static_cast<int>((i64{output} * d + offset + n) / n) - 1; }
    constexpr int fraction(int output) const { return static_cast<int>((i64{output} * d + offset + n) % n); }
};

/// How the OFM's axes are laid out in memory.
struct ofm_layout {
    isa::transposition transpose = isa::transposition::hwc;
    isa::reversal reverse = isa::reversal::none;

    constexpr bool is_plain() const { return transpose == isa::transposition::hwc && reverse == isa::reversal::none; }

    /// Extents or coordinates, in the order of memory.
    constexpr volume transposed(volume v) const { return isa::transposed(v, transpose); }

    /// Where a part of a computed OFM of this shape is stored.
    box stored(box part, volume shape) const {
        const auto flip = [&](int volume::* axis) {
            const int begin = part.begin.*axis;
            part.begin.*axis = shape.*axis - part.end.*axis;
            part.end.*axis = shape.*axis - begin;
        };
        if (reverse == isa::reversal::height) flip(&volume::height);
        if (reverse == isa::reversal::width) flip(&volume::width);
        if (reverse == isa::reversal::depth) flip(&volume::depth);
        return {transposed(part.begin), transposed(part.end)};
    }
};

/// The types that an activation function takes and gives.
struct lut_type {
    int index_bytes = 0;  ///< 0 without a LUT
    int result_bytes = 0;
    bool is_signed = true;

    constexpr int bytes() const {
        return index_bytes == 2 ? interpolated_lut_bytes : direct_lut_entries * result_bytes;
    }
};

constexpr lut_type type_of(activation_function function) {
    using enum activation_function;
    switch (function) {
    case none: return {};
    case lut_u8_u8: return {.index_bytes = 1, .result_bytes = 1, .is_signed = false};
    case lut_s8_s8: return {.index_bytes = 1, .result_bytes = 1};
    case lut_s8_s16: return {.index_bytes = 1, .result_bytes = 2};
    case lut_s8_s32: return {.index_bytes = 1, .result_bytes = 4};
    case lut_s16_s32: return {.index_bytes = 2, .result_bytes = 4};
    case lut_s16_s16:
    case tanh:
    case sigmoid: return {.index_bytes = 2, .result_bytes = 2};
    }
    fail(hazard::registers, "unknown activation function ", static_cast<int>(function));
}

/// One operation, as the registers describe it when it starts. `ofm` has the type and the shape that are computed, and
/// `stored_ofm` has the shape after transposition, and the tiles. An IFM that is broadcast has an extent of 1 there.
struct kernel : kernel_geometry {
    code what = code::conv;
    int mode = 0;  ///< the parameter of the command that starts it

    feature_map ifm2;  ///< the second operand, the weights, or the accumulators' first values
    feature_map stored_ofm;
    placement ifm_at, ifm2_at, ofm_at;
    ofm_layout layout;

    isa::micro_block micro_block;
    bool short_slices = false;  ///< the micro-block is the one for pools, and the NPU has at most 256 MACs
    int accumulator_bits = 32;
    accumulator_input accumulators_from = accumulator_input::reset;

    small_list<extent, isa::max_decoders> weights;  ///< a stream for each decoder, or one in the fast format
    bool fast_weights = false;
    bool sparse_weights = false;
    extent scales;  ///< a record for each OFM channel; empty with a global scale

    scaling ifm_scale, ifm2_scale;  ///< of an elementwise operation
    scaling ofm_scale;              ///< its rounding holds for scale records too
    resize_axis resize_rows, resize_columns;

    activation_function function = activation_function::none;
    extent lut;
    bool clamps = true;
    int block_dependency = 0;

    constexpr bool is(pooling_mode m) const { return what == code::pool && mode == static_cast<int>(m); }
    constexpr bool is(elementwise_mode m) const { return what == code::elementwise && mode == static_cast<int>(m); }
    constexpr bool is(isa::resize_mode m) const { return what == code::resize && mode == static_cast<int>(m); }

    constexpr bool is_unary() const {
        using enum elementwise_mode;
        return is(leaky_relu) || is(abs) || is(clz) || is(bit_not);
    }

    constexpr bool has_weights() const { return what == code::conv || what == code::depthwise; }
    constexpr bool weights_from_ifm2() const { return what == code::conv && isa::weights_ifm2.of(mode) != 0; }
    constexpr bool sums_depth() const { return what == code::conv || is(pooling_mode::reduce_sum); }
    constexpr bool uses_accumulators() const { return what != code::elementwise && what != code::resize; }
    constexpr bool has_output() const { return ofm_at.storage != storage_mode::none; }

    /// How many channels of the IFM the NPU reads at a time for one block, if the operation sums over them. No register
    /// holds this.
    constexpr int slice_depth() const {
        if (part_kernel) return 16;
        if (sparse_weights) return ifm.element_bytes == 1 ? 128 : 64;
        return ifm.element_bytes == 4 || short_slices ? 32 : 64;
    }
};

}  // namespace npuq::simulation::u85
