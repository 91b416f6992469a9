#pragma once

#include <npuq/backends/cpu/convolution_form.hpp>

namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// Feeds a convolution with the input rows of each output row.
///
/// They are staged in a ring that holds one window's worth, with their padding and in the form that the dot product
/// takes, unless they can be read where they are. A depthwise row is staged for one vector of channels, with adjacent
/// taps side by side in each lane, so that it needs the same dot product.
template <simd::instruction_set Isa, dot_form Form, bool Depthwise>
class row_feeder {
    using vector = words<Isa>;
    static constexpr int lanes = Isa::description.lanes, per_lane = values_in_lane(Form);
    static constexpr bool interleaves = Depthwise && Form == dot_form::bytes && Isa::description.sums_across;

  public:
    row_feeder(const convolution_form& form, const operands& given)
        : k(form), layout(form.layout(Form, Depthwise, lanes)), memory(given) {}

    /// The input rows of a window are `first`, `first + dilation` and so on of `rows`, which wraps at `count`.
    struct output_row {
        const u8* rows;
        int first, count;
        int pixel;  ///< the index of its first output pixel
    };

    /// Calls `compute(row)` for each output row, with the input channels from `channel` on.
    void for_each_row(int batch, int channel, auto compute) const {
        const window_axis &y = k.geometry.rows, &x = k.geometry.columns;
        const int row_elements = x.input * k.depth * k.groups, element = bytes_of(k.input_type);
        const u8* image = memory.template get<u8>(0) + (batch * y.input * row_elements + channel) * element;
        u8* ring = memory.template get<u8>(4);
        const int end = k.striped ? memory.rows.end : y.output;
        for (int row = k.striped ? memory.rows.first : 0, next = 0, slot = 0; row < end; ++row) {
            for (next = max(next, row * y.stride); k.staged && next < row * y.stride + y.dilated_size(); ++next) {
                u8* target = ring + slot * (interleaves ? 4 : layout.row_bytes);
                if (const int source = next - y.before; y.padded() && (source < 0 || source >= y.input))
                    pad_row(target);
                else
                    stage(image +
                              (k.striped ? memory.rows.in_rolling_buffer(0, source) : source) * row_elements * element,
                          channel, target);
                if (++slot == y.dilated_size()) slot = 0;
            }
            const int pixel = (k.striped ? memory.rows.in_rolling_buffer(1, row) : batch * y.output + row) * x.output;
            compute(k.staged ? output_row{ring, slot, y.dilated_size(), pixel}
                             : output_row{image, row * y.stride, y.input, pixel});
        }
    }

    /// Calls `visit(start)` for each run of the window of pixel `x`.
    void for_each_run(const output_row& row, int x, auto visit) const {
        int slot = row.first;
#pragma GCC unroll 3
        for (int tap = 0; tap < k.geometry.rows.kernel_size; ++tap, slot += k.geometry.rows.dilation) {
            if (k.staged && tap > 0 && slot >= row.count) slot -= row.count;
            for (int run = 0; run < layout.runs; ++run)
                visit(row.rows + slot * layout.row_bytes + x * layout.pixel_bytes + run * layout.run_bytes);
        }
    }

    /// Calls `visit(x)` for each tile of a row. A last one that would pass the end moves back, and so computes some
    /// pixels again.
    void for_each_tile(int pixels, auto visit) const {
        const int width = k.geometry.columns.output;
        for (int next = 0; next < width; next += pixels) visit(width % pixels == 0 ? next : min(next, width - pixels));
    }

    // Copies, since a store through a byte pointer could change anything that is only referred to.
    const convolution_form k;
    const row_layout layout;
    const operands memory;

  private:
    void stage(const u8* source, int channel, u8* target) const {
        const auto stage_as = [&]<class T>(const T* typed) {
            if constexpr (!Depthwise) stage_pixels(typed, target);
            else if (k.channels % lanes == 0 || channel + lanes <= k.channels) stage_taps(typed, lanes, target);
            else stage_taps(typed, k.channels % lanes, target);
        };
        if constexpr (Form == dot_form::bytes) stage_as(source);  // NOLINT(bugprone-branch-clone)
        else if (k.input_type == element_type::uint8) stage_as(source);
        else if (k.input_type == element_type::int8) stage_as(reinterpret_cast<const i8*>(source));
        else stage_as(reinterpret_cast<const i16*>(source));
    }

    /// Bytes and words keep their zero point, and the biases make up for it. Halves lose it.
    auto staged_value(auto value) const {
        if constexpr (Form == dot_form::bytes) return value ^ k.sign_flip(Isa::description);
        else if constexpr (Form == dot_form::whole_words) return value;
        else return value - k.input_zero_point;
    }

    vector padding() const {
        const auto value = static_cast<u32>(staged_value(k.input_zero_point));
        return splat<Isa>(static_cast<i32>(Form == dot_form::bytes ? (value & 0xff) * 0x01010101 : value));
    }

    void pad(u8* target, int bytes) const {
        for_each_vector<Isa, u8>(bytes, [&](int i, int count) { Isa::store_raw(target + i, padding(), count); });
    }

    int positions() const { return layout.row_bytes / (4 * lanes); }

    void put(u8* target, int position, vector taps) const {
        if constexpr (interleaves) Isa::spread(target + position * 4 * lanes * lanes, taps);
        else store_words<Isa>(target + position * 4 * lanes, taps);
    }

    void pad_row(u8* target) const {
        if constexpr (Depthwise)
            for (int p = 0; p < positions(); ++p) put(target, p, padding());
        else pad(target, layout.row_bytes);
    }

    template <class T>
    void stage_pixels(const T* source, u8* target) const {
        const window_axis& x = k.geometry.columns;
        constexpr int size = 4 / per_lane;
        const int left = min(x.before, x.span(x.output)), used = min(x.input, x.span(x.output) - left);
        const int run = k.groups == 1 ? used * k.depth : k.depth, end = (left + used) * k.depth;
        pad(target, left * k.depth * size);
        for (int at = left * k.depth; at < end; at += run, source += k.depth * k.groups) {
            if constexpr (Form == dot_form::bytes)
                for_each_vector<Isa, u8>(run, [&](int i, int count) {
                    store_packed<Isa>(target + at + i,
                                      load_packed<Isa>(source + i, count) ^ static_cast<u8>(staged_value(0)), count);
                });
            else
                for_each_vector<Isa>(run, [&](int i, int count) {
                    Isa::store(reinterpret_cast<i16*>(target) + at + i, staged_value(Isa::load(source + i, count)),
                               count);
                });
        }
        pad(target + end * size, layout.row_bytes - end * size);
    }

    /// Position p gets the inputs from p * pitch on, a dilation apart: each is the one before, moved along.
    template <class T>
    void stage_taps(const T* source, int count, u8* target) const {
        const window_axis& x = k.geometry.columns;
        const int pitch = layout.pitch;
        for (int phase = 0; phase < min(x.dilation, positions()); ++phase) {
            vector taps = padding();
            const auto take = [&](int from, int end, bool inside) {
#pragma GCC unroll 4
                for (int at = from; at < end; at += x.dilation)
                    taps =
                        shift_in<Isa, 32 / per_lane>(taps, inside || (at >= 0 && at < x.input)
                                                               ? staged_value(Isa::load(source + at * k.depth, count))
                                                               : padding());
            };
            // The last input of position 0, and the positions whose new inputs all lie inside the row.
            const int last = (per_lane - 1) * x.dilation - x.before, fresh = min(pitch, per_lane);
            const int inner = divide_up(max(fresh - 1 - last, 0), pitch),
                      outer = divide_up(max(x.input - last, 0), pitch);
            take(max(phase - x.before, x.dilation == 1 ? 0 : -x.before), phase + last - fresh + 1, false);
            int p = phase;
            const auto advance = [&](int end, bool inside) {
#pragma GCC unroll 4
                for (end = min(end, positions()); p < end; p += x.dilation) {
                    take(p * pitch + last - fresh + 1, p * pitch + last + 1, inside);
                    put(target, p, taps);
                }
            };
            advance(inner, false), advance(outer, true), advance(positions(), false);
        }
    }
};

NPUQ_INLINE_END

}  // namespace npuq::kernels
