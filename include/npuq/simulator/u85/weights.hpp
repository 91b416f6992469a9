#pragma once

#include <npuq/simulator/u85/kernel.hpp>
#include <npuq/simulator/weight_matrix.hpp>

#include <algorithm>
#include <span>
#include <utility>

namespace npuq::simulation::u85 {

/// Walks the places of one decoder's weights in the order in which the NPU consumes them, padding included. From the
/// outermost loop: OFM block, slice of the IFM's depth, sub-kernel, part of the slice, micro-block, tap, group of IFM
/// channels, OFM channel, IFM channel.
class weight_order {
  public:
    weight_order(const kernel& k, const isa::hardware& npu, int decoder)
        : k_(k), npu_(npu), decoder_(decoder), depthwise_(k.what == code::depthwise) {}

    /// Calls `visit(channel, tap, input, count)` for each run of weights that differ only in the IFM channel. The tap
    /// is -1 in padding.
    void walk(auto visit) const {
        const int inputs = depthwise_ ? 1 : k_.ifm.shape.depth;
        const int slice = k_.slice_depth(), slices = divide_up(inputs, slice);
        const list<list<int>> sub_kernels = taps_of_sub_kernels();
        for (int channel = 0; channel < k_.ofm.shape.depth; channel += k_.block.depth) {
            // Each block starts with the slice that the one before has left in the buffer.
            const bool backwards = channel / k_.block.depth % 2 != 0;
            for (int i = 0; i < slices; ++i) {
                const int first = (backwards ? slices - 1 - i : i) * slice;
                for (const list<int>& taps : sub_kernels)
                    for (int part = first; part < min(first + slice, inputs); part += part_depth())
                        walk_block(channel, taps, part, visit);
            }
        }
    }

    /// In the fast format the decoders' weights share one stream, and take turns of this many.
    int turn() const { return k_.micro_block.shape.depth / npu_.decoders * part_depth() * tap_multiple(); }

  private:
    static constexpr int channels_dealt = 4;  ///< to one decoder, before the next has its turn
    static constexpr int no_tap = -1;

    bool is_dense_16_bit() const { return k_.ifm.element_bytes == 2 && !k_.sparse_weights; }

    int part_depth() const {
        if (depthwise_) return 1;
        return k_.part_kernel && is_dense_16_bit() ? k_.slice_depth() / 2 : k_.slice_depth();
    }

    int group_depth() const { return depthwise_ ? 1 : k_.sparse_weights ? 16 : 8; }

    /// The taps that are multiplied at once.
    int tap_multiple() const {
        if (!depthwise_ && !k_.part_kernel) return 1;
        return k_.part_kernel && k_.ifm.element_bytes == 1 && !k_.sparse_weights ? 5 : 10;
    }

    /// The empty taps that follow each ten of a depthwise convolution.
    int gap() const {
        if (!depthwise_ || (npu_.macs <= 256 && k_.ifm.element_bytes == 1)) return 0;
        return npu_.macs <= 512 ? 2 : 6;
    }

    /// Sub-kernels go down first, then across.
    list<list<int>> taps_of_sub_kernels() const {
        const int height = k_.rows.kernel_size(), tall = ethosu::sub_kernel_size / k_.rows.dilation;
        const int width = k_.columns.kernel_size(), wide = ethosu::sub_kernel_size / k_.columns.dilation;
        list<list<int>> all;
        for (int x = 0; x < width; x += wide)
            for (int y = 0; y < height; y += tall)
                all.add(padded(taps_of({{y, x}, {min(y + tall, height), min(x + wide, width)}})));
        return all;
    }

    /// Taps that are a multiple of the stride apart form a phase. Every second row of a phase runs right to left.
    list<int> taps_of(box part) const {
        const bool phased = depthwise_ || k_.part_kernel;
        const int down = phased ? k_.rows.stride : 1, across = phased ? k_.columns.stride : 1;
        list<int> taps;
        for (int top = part.begin.height; top < part.begin.height + down; ++top)
            for (int left = part.begin.width; left < part.begin.width + across; ++left)
                for (int y = top; y < part.end.height; y += down) {
                    const int row_start = taps.size();
                    for (int x = left; x < part.end.width; x += across) taps.add(y * k_.columns.kernel_size() + x);
                    if ((y - top) / down % 2 != 0) std::reverse(taps.begin() + row_start, taps.end());
                }
        return taps;
    }

    list<int> padded(const list<int>& taps) const {
        list<int> slots;
        for (int first = 0; first < taps.size(); first += tap_multiple()) {
            const int end = slots.size() + tap_multiple() + gap();
            for (int i = first; i < min(first + tap_multiple(), taps.size()); ++i) slots.add(taps[i]);
            slots.resize(end, no_tap);
        }
        return slots;
    }

    void walk_block(int first_channel, const list<int>& taps, int first_input, auto& visit) const {
        const int unit = k_.micro_block.shape.depth, group = group_depth(), end_input = first_input + part_depth();
        for (int micro = first_channel; micro < min(first_channel + k_.block.depth, k_.ofm.shape.depth); micro += unit)
            for (const int tap : taps)
                for (int input = first_input; input < end_input; input += group)
                    for (int own = decoder_ * channels_dealt; own < unit; own += npu_.decoders * channels_dealt)
                        for (int i = 0; i < channels_dealt; ++i) visit(micro + own + i, tap, input, group);
    }

    const kernel& k_;
    const isa::hardware& npu_;
    int decoder_;
    bool depthwise_;
};

/// The fast format has a header, and then for each weight a signed byte, or an index of 4 or 2 bits into a palette.
inline list<i16> decode_fast(byte_view stream, i64 wanted) {
    namespace header = isa::fast_header;
    expect(stream.size >= header::bytes, hazard::weights, "the weight stream ends inside its header");
    const auto bits_at = [&](i64 position, int count) {
        const int byte = static_cast<int>(position / 8);
        const int window = byte + 1 < stream.size ? stream.load<u16>(byte) : stream.data[byte];
        return window >> position % 8 & ((1 << count) - 1);
    };
    for (int bit = header::two_bit_indices + 1; bit < header::raw_offset; ++bit)
        expect(bits_at(bit, 1) == 0, hazard::weights, "bit ", bit, " of the fast format's header is reserved");
    const bool raw = bits_at(header::raw, 1) != 0, two_bits = bits_at(header::two_bit_indices, 1) != 0;
    expect(!raw || !two_bits, hazard::weights, "fast weights cannot be both raw and indices");
    const int width = raw ? 8 : two_bits ? 2 : 4;
    const i64 bytes = header::bytes + round_up(divide_up(wanted * width, 8), header::bytes);
    expect(stream.size == bytes, hazard::weights, "the stream has ", stream.size,
           " bytes, and the block, traversal and kernel call for ", bytes);
    const int offset = stream.load<i8>(header::raw_offset / 8);
    list<i16> weights(static_cast<int>(wanted));
    for (int i = 0; i < weights.size(); ++i) {
        const int coded = bits_at(8 * header::bytes + i64{i} * width, width);
        if (raw) {
            weights[i] = static_cast<i16>(static_cast<i8>(coded) - offset);
        } else {
            const int entry = bits_at(header::palette + coded * header::entry_bits, header::entry_bits);
            weights[i] = static_cast<i16>(entry % 2 == 0 ? entry / 2 : -(entry / 2));
        }
    }
    return weights;
}

/// With 2:4 sparsity, each four IFM channels have at most two weights that are not zero.
inline void check_sparsity(std::span<const i16> weights) {
    for (std::size_t first = 0; first < weights.size(); first += 4) {
        const std::span<const i16> four = weights.subspan(first, 4);
        expect(std::count(four.begin(), four.end(), 0) >= 2, hazard::weights,
               "sparse weights need two zeros in each four IFM channels");
        for (const i16 weight : four)
            expect(abs(int{weight}) <= 127, hazard::weights, "a sparse weight is ", weight, ", outside -127 to 127");
    }
}

inline weight_matrix read_weights(const kernel& k, const memory& from, const isa::hardware& npu) {
    weight_matrix matrix{k, k.what == code::depthwise};
    const i64 share = count_weights(weight_order{k, npu, 0});
    expect(share * npu.decoders <= max_elements, hazard::weights, "the operation has too many weights");
    list<i16> stream;
    if (k.fast_weights) stream = decode_fast(from.read(k.weights[0]), share * npu.decoders);
    for (int decoder = 0; decoder < npu.decoders; ++decoder) {
        const weight_order order{k, npu, decoder};
        if (!k.fast_weights) stream = decode_exactly(from.read(k.weights[decoder]), share);
        const int turn = order.turn();
        int taken = 0;
        order.walk([&](int channel, int tap, int first_input, int count) {
            const int at = k.fast_weights ? (taken / turn * npu.decoders + decoder) * turn + taken % turn : taken;
            const std::span<const i16> run{&stream[at], to_size(count)};
            if (k.sparse_weights) check_sparsity(run);
            matrix.set(channel, tap, first_input, run);
            taken += count;
        });
    }
    matrix.check_sums(k.ifm.element_bytes == 1 ? isa::largest_weight_sum : isa::largest_weight_sum_for_16_bits);
    return matrix;
}

inline const weight_matrix& find_weights(weight_cache& cache, const kernel& k, const memory& from,
                                         const isa::hardware& npu) {
    weight_cache::key key{k, name_of(k.what)};
    for (const int value : {k.micro_block.shape.depth, int{k.fast_weights}, int{k.sparse_weights}}) key.add(value);
    for (const extent& stream : k.weights) key.add(from.read(stream));
    return cache.find(std::move(key), [&] { return read_weights(k, from, npu); });
}

/// For a product of two activations: each pixel of IFM2 holds the weights of one OFM channel.
inline weight_matrix weights_in_ifm2(const kernel& k, const memory& from) {
    weight_matrix matrix{k, false};
    const list<i16> values = k.ifm2.load<i16>(from);
    for (int channel = 0; channel < k.ofm.shape.depth; ++channel)
        matrix.set(channel, 0, 0, {&values[k.ifm2.index(0, channel, 0)], to_size(k.ifm2.shape.depth)});
    return matrix;
}

}  // namespace npuq::simulation::u85
