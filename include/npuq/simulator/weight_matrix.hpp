#pragma once

#include <npuq/simulator/geometry.hpp>
#include <npuq/simulator/weight_decoder.hpp>

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <utility>

namespace npuq::simulation {

/// Decoded weights. Taps are numbered row by row. A convolution has a row for each OFM channel, of taps x IFM depth and
/// then zeros; a depthwise convolution has a row for each tap, of the OFM's depth and then zeros.
class weight_matrix {
  public:
    static constexpr int row_multiple = 32;
    static constexpr int rows_at_once = 4;  ///< that a convolution multiplies

    weight_matrix(const kernel_geometry& k, bool depthwise)
        : depthwise_(depthwise), inputs_(depthwise ? 1 : k.ifm.shape.depth), abs_sums_(k.ofm.shape.depth) {
        const int channels = k.ofm.shape.depth;
        expect(i64{k.taps()} * round_up(inputs_, depthwise ? 1 : row_multiple) * round_up(channels, 8) <= max_elements,
               hazard::weights, "the operation has too many weights");
        row_length_ = round_up(depthwise ? channels : k.taps() * inputs_, row_multiple);
        values_.resize(row_length_ * (depthwise ? k.taps() : round_up(channels, rows_at_once)));
    }

    bool depthwise() const { return depthwise_; }
    int row_length() const { return row_length_; }
    const i16* row(int index) const { return &values_[index * row_length_]; }

    /// The largest sum of one channel's absolute weights.
    i64 max_abs_sum() const { return *std::max_element(abs_sums_.begin(), abs_sums_.end()); }

    /// Takes the weights of adjacent IFM channels. Those of tap -1, or beyond either depth, are padding.
    void set(int channel, int tap, int first_input, std::span<const i16> weights) {
        const bool exists = tap >= 0 && channel < abs_sums_.size();
        int input = first_input;
        for (const i16 weight : weights) {
            if (exists && input < inputs_) {
                abs_sums_[channel] += abs(int{weight});
                values_[depthwise_ ? tap * row_length_ + channel : channel * row_length_ + tap * inputs_ + input] =
                    weight;
            } else {
                expect(weight == 0, hazard::weights, "a weight in the padding is not zero");
            }
            ++input;
        }
    }

    void check_sums(i64 limit) const {
        expect(max_abs_sum() <= limit, hazard::weights, "the absolute weights of a channel add up to ", max_abs_sum(),
               ", above ", limit);
    }

    int size() const { return values_.size(); }

  private:
    bool depthwise_;
    int inputs_;
    int row_length_ = 0;
    list<i64> abs_sums_;
    list<i16> values_;
};

/// How many weights a stream must hold. `order.walk(visit)` calls `visit(channel, tap, input, count)` for each run.
i64 count_weights(const auto& order) {
    i64 total = 0;
    order.walk([&](int, int, int, int count) { total += count; });
    return total;
}

inline list<i16> decode_exactly(byte_view stream, i64 wanted) {
    list<i16> weights = weight_decoder::decode(stream, wanted);
    expect(weights.size() == wanted, hazard::weights, "the stream holds ", weights.size(),
           " weights, and the block, traversal and kernel call for ", wanted);
    return weights;
}

/// Weights by their bytes and geometry: stripes and later runs use the same again, and decoding is slow.
class weight_cache {
  public:
    struct key {
        /// `mode` names whatever else decides the order of the weights.
        key(const kernel_geometry& k, std::string_view mode) : bytes(mode) {
            for (const int value :
                 {int{k.part_kernel}, k.block.depth, k.ofm.shape.depth, k.ifm.shape.depth, k.ifm.element_bytes})
                add(value);
            for (const window_axis& axis : {k.rows, k.columns})
                for (const int value : {axis.dilated_size, axis.dilation, axis.stride}) add(value);
        }

        void add(int value) { bytes += ' ' + std::to_string(value) + ';'; }

        void add(byte_view stream) {
            add(stream.size);
            bytes.append(reinterpret_cast<const char*>(stream.data), to_size(stream.size));
        }

        std::string bytes;
    };

    const weight_matrix& find(key wanted, std::invocable auto decode) {
        if (const auto known = matrices_.find(wanted.bytes); known != matrices_.end()) return known->second;
        if (held_ > max_held) {
            matrices_.clear();
            held_ = 0;
        }
        const weight_matrix& added = matrices_.emplace(std::move(wanted.bytes), decode()).first->second;
        held_ += added.size();
        return added;
    }

  private:
    static constexpr i64 max_held = 1 << 26;  ///< weights, which take 128 MiB

    std::map<std::string, weight_matrix> matrices_;
    i64 held_ = 0;
};

}  // namespace npuq::simulation
