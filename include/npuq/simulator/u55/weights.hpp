#pragma once

#include <npuq/simulator/u55/kernel.hpp>
#include <npuq/simulator/weight_matrix.hpp>

namespace npuq::simulation {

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
    weight_matrix matrix{k, k.what == code::depthwise};
    for (int core = 0; core < min(npu.cores, k.ofm.shape.depth); ++core) {
        const weight_order order{k, npu, core};
        const list<i16> stream = decode_exactly(from.read(k.cores[core].weights), count_weights(order));
        const i16* next = stream.begin();
        order.walk([&](int own_channel, int tap, int first_input, int count) {
            matrix.set(own_channel * npu.cores + core, tap, first_input, {next, to_size(count)});
            next += count;
        });
    }
    matrix.check_sums(ethosu::largest_weight_sum);
    return matrix;
}

inline const weight_matrix& find_weights(weight_cache& cache, const kernel& k, const memory& from,
                                         const ethosu::hardware& npu) {
    weight_cache::key key{k, name_of(k.what)};
    for (const core_streams& core : k.cores) key.add(from.read(core.weights));
    return cache.find(std::move(key), [&] { return read_weights(k, from, npu); });
}

}  // namespace npuq::simulation
