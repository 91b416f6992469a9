#pragma once

#include <npuq/simulator/kernel.hpp>
#include <npuq/simulator/weight_decoder.hpp>

#include <map>
#include <string>
#include <utility>

namespace npuq::simulation {

/// Decoded weights. A tap is one position of the kernel, numbered row by row. A convolution has a row for each OFM
/// channel, of taps x IFM depth and then zeros; a depthwise convolution has a row for each tap, of the OFM's depth and
/// then zeros.
struct weight_matrix {
    static constexpr int row_multiple = 32;

    int row_length = 0;
    list<i16> values;
    i64 max_abs_sum = 0;  ///< of one channel's absolute weights
};

/// Walks the places of one core's weights in the order in which the NPU consumes them, padding included.
class weight_order {
  public:
    weight_order(const kernel& k, const ethosu::hardware& npu, int core)
        : k_(k),
          unit_(npu.micro_block.depth),
          depthwise_(k.what == code::depthwise),
          channels_(divide_up(k.ofm.shape.depth - core, npu.cores)),
          block_depth_(divide_up(k.block.depth - core, npu.cores)) {}

    /// Calls `visit(channel, tap, input, count)` for each run of weights that differ only in the input channel.
    /// The channel is the core's own, and the tap is -1 in padding.
    void walk(auto visit) const {
        const int inputs = depthwise_ ? 1 : k_.ifm.shape.depth;
        const int slice = k_.slice_depth();
        const int tall = ethosu::sub_kernel_size / k_.rows.dilation,
                  wide = ethosu::sub_kernel_size / k_.columns.dilation;
        for (int channel = 0; channel < channels_; channel += block_depth_)
            for (int input = 0; input < inputs; input += slice)
                for (int y = 0; y < k_.rows.kernel_size(); y += tall)
                    for (int x = 0; x < k_.columns.kernel_size(); x += wide) {
                        const list<int> taps = taps_of(y, min(y + tall, k_.rows.kernel_size()), x,
                                                       min(x + wide, k_.columns.kernel_size()));
                        if (!k_.part_kernel) walk_block(channel, taps, input, depthwise_ ? 1 : slice, visit);
                        else
                            for (int part = input; part < min(input + slice, inputs); part += ifm_group)
                                walk_block(channel, taps, part, ifm_group, visit);
                    }
    }

  private:
    static constexpr int ifm_group = 8;  ///< IFM channels whose weights are adjacent

    list<int> taps_of(int top, int bottom, int left, int right) const {
        list<int> taps;
        for (int y = top; y < bottom; ++y)
            for (int x = left; x < right; ++x) taps.add(y * k_.columns.kernel_size() + x);
        const int multiple = depthwise_ ? 4 : k_.part_kernel ? 4 / k_.ifm.element_bytes : 1;
        taps.resize(round_up(taps.size(), multiple), -1);
        return taps;
    }

    void walk_block(int first_channel, const list<int>& taps, int first_input, int inputs, auto& visit) const {
        for (int group = first_channel; group < min(first_channel + block_depth_, channels_); group += unit_)
            for (const int tap : taps)
                for (int input = first_input; input < first_input + inputs; input += ifm_group)
                    for (int channel = group; channel < group + unit_; ++channel)
                        visit(channel, channel < channels_ ? tap : -1, input, min(inputs, ifm_group));
    }

    const kernel& k_;
    int unit_;
    bool depthwise_;
    int channels_, block_depth_;
};

inline weight_matrix read_weights(const kernel& k, const memory& from, const ethosu::hardware& npu) {
    const bool depthwise = k.what == code::depthwise;
    const int taps = k.rows.kernel_size() * k.columns.kernel_size(), inputs = depthwise ? 1 : k.ifm.shape.depth;
    const int channels = k.ofm.shape.depth;
    expect(i64{taps} * round_up(inputs, depthwise ? 1 : 32) * round_up(channels, 8) <= max_elements, hazard::weights,
           "the operation has too many weights");
    weight_matrix matrix{round_up(depthwise ? channels : taps * inputs, weight_matrix::row_multiple), {}};
    matrix.values.resize(matrix.row_length * (depthwise ? taps : round_up(channels, 4)));
    list<i64> sums(channels);
    for (int core = 0; core < min(npu.cores, channels); ++core) {
        const weight_order order{k, npu, core};
        i64 wanted = 0;
        order.walk([&](int, int, int, int count) { wanted += count; });
        const list<i16> stream = weight_decoder::decode(from.read(k.cores[core].weights), wanted);
        expect(stream.size() == wanted, hazard::weights, "the stream holds ", stream.size(),
               " weights, and the block, traversal and kernel call for ", wanted);
        const i16* next = stream.begin();
        order.walk([&](int own_channel, int tap, int first, int count) {
            const int channel = own_channel * npu.cores + core;
            for (int input = first; input < first + count; ++input) {
                const i16 weight = *next++;
                if (tap < 0 || input >= inputs) {
                    expect(weight == 0, hazard::weights, "a weight in the padding is not zero");
                    continue;
                }
                sums[channel] += abs(int{weight});
                matrix.values[depthwise ? tap * matrix.row_length + channel
                                        : channel * matrix.row_length + tap * inputs + input] = weight;
            }
        });
    }
    matrix.max_abs_sum = *std::max_element(sums.begin(), sums.end());
    expect(matrix.max_abs_sum <= ethosu::largest_weight_sum, hazard::weights,
           "the absolute weights of a channel add up to ", matrix.max_abs_sum, ", above ", ethosu::largest_weight_sum);
    return matrix;
}

/// Weights by their bytes and geometry: stripes and later runs use the same again, and decoding is slow.
class weight_cache {
  public:
    const weight_matrix& find(const kernel& k, const memory& from, const ethosu::hardware& npu) {
        std::string key{format(name_of(k.what), ' ', k.part_kernel ? 'p' : 'd', k.block.depth, ' ', k.ofm.shape.depth,
                               ' ', k.ifm.shape.depth, ' ', k.ifm.element_bytes, k.rows.dilation, k.columns.dilation,
                               k.rows.dilated_size, ' ', k.columns.dilated_size, ' ', k.cores[0].weights.size(), ' ')
                            .view()};
        for (const core_streams& core : k.cores) {
            const byte_view bytes = from.read(core.weights);
            key.append(reinterpret_cast<const char*>(bytes.data), static_cast<std::size_t>(bytes.size));
        }
        if (const auto known = matrices_.find(key); known != matrices_.end()) return known->second;
        if (held_ > max_held) {
            matrices_.clear();
            held_ = 0;
        }
        const weight_matrix& added = matrices_.emplace(std::move(key), read_weights(k, from, npu)).first->second;
        held_ += added.values.size();
        return added;
    }

  private:
    static constexpr i64 max_held = 1 << 26;  ///< weights, which take 128 MiB

    std::map<std::string, weight_matrix> matrices_;
    i64 held_ = 0;
};

}  // namespace npuq::simulation
