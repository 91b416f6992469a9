#pragma once

#include <npuq/cpu/requantize.hpp>
#include <npuq/ops/window.hpp>

#include <iterator>

namespace npuq::kernels {

/// The output pixels, and the vectors of output channels, whose sums are held in registers together.
struct tile {
    int pixels, vectors;

    constexpr bool fits(const simd::unit& unit) const {
        return (pixels + 1) * vectors + 2 <= unit.registers || pixels * vectors <= 4;
    }
};

inline constexpr tile tiles[] = {{1, 1}, {3, 1}, {4, 1}, {5, 1}, {8, 1}, {2, 2}, {3, 2}, {4, 2}, {6, 2},
                                 {8, 2}, {3, 3}, {8, 3}, {1, 4}, {3, 4}, {4, 4}, {5, 4}, {6, 4}};

/// How a lane's 32 bits of input meet its weights: as four bytes, or as two 16-bit halves. `long_halves` moves its
/// sums to 64 bits before they can overflow.
enum class dot_form : int { bytes, halves, long_halves };

/// What `long_halves` needs of each output channel. The other forms have three vectors: biases, multipliers, shifts.
struct long_channel {
    i64 bias;
    multiplier scale;
};

/// Convolution, grouped and depthwise too, and fully connected layers. Each lane of a sum is one output channel.
///
/// Input rows are staged in a ring that holds one window's worth, with their padding and in the form that the dot
/// product takes, unless they can be read where they are. A depthwise row is staged for one vector of channels, with
/// adjacent taps side by side in each lane, so that it needs the same dot product.
///
/// Operands: input, output, weights, channels, ring.
struct convolution {
    static constexpr std::string_view name = "convolution";
    static constexpr int variants = 6 * static_cast<int>(std::size(tiles));

    static constexpr int variant(dot_form form, bool depthwise, int tile_index) {
        return 6 * tile_index + 2 * static_cast<int>(form) + (depthwise ? 1 : 0);
    }

    window geometry;
    int groups = 1;
    int depth = 1, channels = 1;  ///< of one group's input and output; for depthwise, of all
    element_type input_type = element_type::int8, output_type = element_type::int8;
    int input_zero_point = 0;
    int weight_zero_point = 0;  ///< of the packed weights, which are signed
    flag staged{}, grows{}, rounds_once{};
    output_range output{};

    /// How the taps of one window row lie in memory: `runs` of `steps` dot products.
    struct row_layout {
        int runs, steps;
        int step_bytes, run_bytes, pixel_bytes, row_bytes;
    };

    constexpr row_layout layout(dot_form form, bool depthwise, int lanes) const {
        const window_axis& x = geometry.columns;
        const int per_lane = form == dot_form::bytes ? 4 : 2;
        if (depthwise) {
            const int steps = divide_up(x.taps, per_lane), step = per_lane * x.dilation, vector = 4 * lanes;
            return {1,
                    steps,
                    step * vector,
                    0,
                    x.stride * vector,
                    ((x.output - 1) * x.stride + (steps - 1) * step + 1) * vector};
        }
        const int pixel = depth * 4 / per_lane, runs = x.dilation == 1 ? 1 : x.taps;
        return {runs,
                divide_up(x.taps / runs * depth, per_lane),
                4,
                x.dilation * pixel,
                x.stride * pixel,
                staged ? round_up(x.span(x.output) * pixel + 3, 4) : x.input * pixel};
    }

    /// What turns an input byte into the signedness that `dot_bytes` takes.
    constexpr int sign_flip(const simd::unit& unit) const {
        return unit.unsigned_inputs == (input_type == element_type::uint8) ? 0 : 0x80;
    }

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        constexpr auto form = static_cast<dot_form>(Variant / 2 % 3);
        constexpr bool depthwise = Variant % 2 == 1;
        constexpr tile shape = tiles[Variant / 6];
        if constexpr (shape.fits(Isa::description) && (form != dot_form::bytes || Isa::description.byte_dots) &&
                      (!depthwise || shape.vectors == 1) && (form != dot_form::long_halves || Variant < 6))
            worker<Isa, form, depthwise, shape.pixels, shape.vectors>{*this, memory}.run();
    }

    template <simd::instruction_set Isa, dot_form Form, bool Depthwise, int Pixels, int Vectors>
    class worker;
};

template <simd::instruction_set Isa, dot_form Form, bool Depthwise, int Pixels, int Vectors>
class convolution::worker {
    using vector = words<Isa>;
    using sums = vector[unsigned{Pixels}][unsigned{Vectors}];

    static constexpr int lanes = Isa::description.lanes, block = lanes * Vectors;
    static constexpr int per_lane = Form == dot_form::bytes ? 4 : 2;
    static constexpr int channel_bytes = Form == dot_form::long_halves ? sizeof(long_channel) : 12;

  public:
    worker(const convolution& k, const operands& memory)
        : k_(k), y_(k.geometry.rows), x_(k.geometry.columns), row_(k.layout(Form, Depthwise, lanes)), memory_(memory) {}

    void run() const {
        const int blocks = divide_up(k_.channels, block);
        for (int batch = 0; batch < k_.geometry.batches; ++batch) {
            if constexpr (Depthwise) {
                for (int b = 0; b < blocks; ++b)
                    for_each_row(batch, b * block, [&](const output_row& row) { compute_row(row, 0, b, blocks); });
            } else {
                for (int group = 0; group < k_.groups; ++group)
                    for_each_row(batch, group * k_.depth, [&](const output_row& row) {
                        for (int b = 0; b < blocks; ++b) compute_row(row, group, b, blocks);
                    });
            }
        }
    }

  private:
    /// The input rows of a window are `first`, `first + dilation` and so on of `rows`, which wraps at `count`.
    struct output_row {
        const u8* rows;
        int first, count;
        int pixel;  ///< the index of its first output pixel
    };

    void for_each_row(int batch, int channel, auto compute) const {
        const int row_elements = x_.input * k_.depth * k_.groups, element = bytes_of(k_.input_type);
        const u8* image = memory_.get<u8>(0) + (batch * y_.input * row_elements + channel) * element;
        u8* ring = memory_.get<u8>(4);
        for (int y = 0, next = 0, slot = 0; y < y_.output; ++y) {
            for (next = greatest(next, y * y_.stride); k_.staged && next < y * y_.stride + y_.reach(); ++next) {
                const int source = next - y_.before;
                const bool inside = source >= 0 && source < y_.input;
                stage(image + (inside ? source * row_elements * element : 0), inside ? x_.input : 0, channel,
                      ring + slot * row_.row_bytes);
                if (++slot == y_.reach()) slot = 0;
            }
            const int pixel = (batch * y_.output + y) * x_.output;
            compute(k_.staged ? output_row{ring, slot, y_.reach(), pixel}
                              : output_row{image, y * y_.stride, y_.input, pixel});
        }
    }

    /// A row in the padding has width 0.
    void stage(const u8* source, int width, int channel, u8* target) const {
        const auto stage_as = [&]<class T>(const T* typed) {
            if constexpr (Depthwise) stage_taps(typed, width, least(lanes, k_.channels - channel), target);
            else
                stage_pixels(typed, width,
                             reinterpret_cast<std::conditional_t<Form == dot_form::bytes, u8, i16>*>(target));
        };
        if (Form == dot_form::bytes || k_.input_type == element_type::uint8) stage_as(source);
        else if (k_.input_type == element_type::int8) stage_as(reinterpret_cast<const i8*>(source));
        else stage_as(reinterpret_cast<const i16*>(source));
    }

    /// Bytes keep their zero point, and the biases make up for it. Halves lose it.
    auto staged_value(auto value) const {
        if constexpr (Form == dot_form::bytes) return value ^ k_.sign_flip(Isa::description);
        else return value - k_.input_zero_point;
    }

    int staged_padding() const { return Form == dot_form::bytes ? staged_value(k_.input_zero_point & 0xff) : 0; }

    template <class T, class Staged>
    void stage_pixels(const T* source, int width, Staged* target) const {
        const int left = least(x_.before, x_.span(x_.output)), used = least(width, x_.span(x_.output) - left);
        const int run = k_.groups == 1 ? used * k_.depth : k_.depth, end = (left + used) * k_.depth;
        __builtin_memset(target, staged_padding(), to_size(left * k_.depth) * sizeof(Staged));
        for (int at = left * k_.depth; at < end; at += run, source += k_.depth * k_.groups)
            for_each_vector<Isa>(run, [&](int i, int count) {
                Isa::store(target + at + i, staged_value(Isa::load(source + i, count)), count);
            });
        __builtin_memset(target + end, staged_padding(), to_size(row_.row_bytes) - to_size(end) * sizeof(Staged));
    }

    /// Position p gets the inputs at p, p + dilation and so on: each is the one before, moved along by one tap.
    template <class T>
    void stage_taps(const T* source, int width, int count, u8* target) const {
        constexpr int bits = 32 / per_lane;
        const int positions = row_.row_bytes / (4 * lanes), lead = (per_lane - 1) * x_.dilation;
        for (int phase = 0; phase < least(x_.dilation, positions); ++phase) {
            vector taps{};
            int p = phase - lead;
            const auto advance = [&](int end, auto newest) {
                for (end = least(end, positions); p < end; p += x_.dilation) {
                    taps = shift_down<Isa>(taps, bits) | newest(p + lead - x_.before) << (32 - bits);
                    if (p >= 0) __builtin_memcpy(target + p * 4 * lanes, &taps, sizeof taps);
                }
            };
            const auto padding = [&](int) { return splat<Isa>(staged_padding()); };
            advance(x_.before - lead, padding);
            if (count == lanes)
                advance(x_.before - lead + width,
                        [&](int x) { return staged_value(Isa::load(source + x * k_.depth, lanes)); });
            else
                advance(x_.before - lead + width,
                        [&](int x) { return staged_value(Isa::load(source + x * k_.depth, count)); });
            advance(positions, padding);
        }
    }

    /// A last tile that would pass the end of the row moves back, and computes some pixels again.
    void compute_row(const output_row& row, int group, int index, int blocks) const {
        const int block_index = group * blocks + index,
                  valid = k_.channels % block == 0 ? block : least(block, k_.channels - index * block);
        const i8* weights = memory_.get<i8>(2) + block_index * y_.taps * row_.runs * row_.steps * block * per_lane;
        const u8* channels = memory_.get<u8>(3) + block_index * block * channel_bytes;
        for (int next = 0; next < x_.output; next += Pixels) {
            const int x = x_.output % Pixels == 0 ? next : least(next, x_.output - Pixels);
            const int at = ((row.pixel + x) * k_.groups + group) * k_.channels + index * block;
            if constexpr (Form == dot_form::long_halves)
                compute_long(row, x, weights, reinterpret_cast<const long_channel*>(channels), at, valid);
            else compute_tile(row, x, weights, channels, at, valid);
        }
    }

    void for_each_run(const output_row& row, int x, auto visit) const {
        for (int tap = 0, slot = row.first; tap < y_.taps; ++tap, slot += y_.dilation) {
            if (k_.staged && slot >= row.count) slot -= row.count;
            for (int run = 0; run < row_.runs; ++run)
                visit(row.rows + slot * row_.row_bytes + x * row_.pixel_bytes + run * row_.run_bytes);
        }
    }

    vector input_at(const u8* at) const {
        if constexpr (Depthwise) return load_words<Isa>(at);
        i32 word = 0;
        __builtin_memcpy(&word, at, 4);
        const vector repeated = splat<Isa>(word);
        return Form == dot_form::bytes && !k_.staged
                   ? repeated ^ static_cast<i32>(static_cast<u32>(k_.sign_flip(Isa::description)) * 0x01010101)
                   : repeated;
    }

    void accumulate(sums& total, const u8* input, const i8*& weights, int steps) const {
        for (int step = 0; step < steps; ++step, input += row_.step_bytes) {
            vector w[unsigned{Vectors}];
#pragma GCC unroll 4
            for (int v = 0; v < Vectors; ++v, weights += lanes * per_lane)
                w[v] = Form == dot_form::bytes ? load_words<Isa>(weights)
                                               : Isa::load_halves(weights, k_.weight_zero_point);
#pragma GCC unroll 8
            for (int p = 0; p < Pixels; ++p) {
                const vector a = input_at(input + p * row_.pixel_bytes);
#pragma GCC unroll 4
                for (int v = 0; v < Vectors; ++v) {
                    if constexpr (Form == dot_form::bytes) total[p][v] = Isa::dot_bytes(total[p][v], a, w[v]);
                    else total[p][v] = Isa::dot_halves(total[p][v], a, w[v]);
                }
            }
        }
    }

    void compute_tile(const output_row& row, int x, const i8* weights, const u8* channels, int at, int valid) const {
        const auto field = [&](int v, int index) { return load_words<Isa>(channels + (3 * v + index) * 4 * lanes); };
        sums total;
#pragma GCC unroll 32
        for (int i = 0; i < Pixels * Vectors; ++i) total[i / Vectors][i % Vectors] = field(i % Vectors, 0);
        for_each_run(row, x, [&](const u8* input) { accumulate(total, input, weights, row_.steps); });
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) {
            if (v * lanes >= valid) break;
            const rescaler<Isa> scale{field(v, 1), field(v, 2), k_.grows};
#pragma GCC unroll 8
            for (int p = 0; p < Pixels; ++p)
                store(at + p * k_.channels * k_.groups + v * lanes, k_.output.finish(total[p][v], scale),
                      least(lanes, valid - v * lanes));
        }
    }

    void compute_long(const output_row& row, int x, const i8* weights, const long_channel* channels, int at,
                      int valid) const {
        constexpr int safe_steps = 128;  // each adds at most 2^23
        i64 total[unsigned{lanes}]{};
        for_each_run(row, x, [&](const u8* input) {
            for (int step = 0; step < row_.steps; step += safe_steps) {
                sums part{};
                accumulate(part, input + step * row_.step_bytes, weights, least(safe_steps, row_.steps - step));
                for (int lane = 0; lane < lanes; ++lane) total[lane] += part[0][0][lane];
            }
        });
        vector result{};
        for (int lane = 0; lane < valid; ++lane) {
            const i64 sum = total[lane] + channels[lane].bias;
            result[lane] = k_.output.finish(k_.rounds_once ? rescale_once(sum, channels[lane].scale)
                                                           : rescale(sum, channels[lane].scale));
        }
        store(at, result, valid);
    }

    void store(int at, vector values, int count) const {
        if (k_.output_type == element_type::int8) Isa::store(memory_.get<i8>(1) + at, values, count);
        else if (k_.output_type == element_type::uint8) Isa::store(memory_.get<u8>(1) + at, values, count);
        else Isa::store(memory_.get<i16>(1) + at, values, count);
    }

    // Copies, since a store through a byte pointer could change anything that is only referred to.
    const convolution k_;
    const window_axis y_, x_;
    const row_layout row_;
    const operands memory_;
};

}  // namespace npuq::kernels
