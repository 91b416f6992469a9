#pragma once

#include <npuq/ops/convolution.hpp>
#include <npuq/ops/pooling.hpp>
#include <npuq/ops/traits.hpp>

// Training leaves channels that the next layer multiplies only by zero. Whatever such a dead channel holds, no output
// depends on it. A layer "mixes" if each of its output channels is a weighted sum over all channels of its input.
namespace npuq::passes {

template <class Operators>
class channel_pruner {
  public:
    constexpr explicit channel_pruner(graph& g)
        : g_(g), producers_(g.producers()), readers_(g.readers()), kept_(g.tensors.size()) {}

    constexpr void run() {
        for (int i = g_.nodes.size() - 1; i >= 0; --i)
            if (mixes(g_.nodes[i])) choose_input_channels(g_.nodes[i]);
        if (copied_bytes_ == 0) return;
        g_.pool.reserve(g_.pool.size() + static_cast<int>(copied_bytes_));
        for (node& n : g_.nodes) {
            if (n.inputs.empty() || n.outputs.empty() || n.inputs[0] == node::absent) continue;
            const list<int>&in = kept_[n.inputs[0]], &out = kept_[n.outputs[0]];
            if (n.is<op::depthwise_conv_2d>() && !in.empty()) prune(n, {}, in, in);
            else if (!(in.empty() && out.empty()) && mixes(n)) prune(n, out, in, out);
        }
        for (int t = 0; t < kept_.size(); ++t)
            if (!kept_[t].empty()) g_.tensors[t].shape.back() = kept_[t].size();
    }

  private:
    static constexpr int weights_input = 1, bias_input = 2;
    /// Processors work on about 16 channels at a time, so fewer would save nothing.
    static constexpr int granule = 16;
    /// At least one channel in so many must go.
    static constexpr int least_gain = 8;
    /// The remaining weights are copied, which costs a static model about a second for each 300 KB.
    static constexpr i64 most_copied_bytes = 1 << 19;
    /// What a channel takes in each layer on its way: a depthwise kernel, a bias and a scale.
    static constexpr int bytes_per_channel = 32;

    /// `select` copies whole bytes.
    static constexpr bool can_select_weights(const call& c) { return !c.input(weights_input).is_packed; }

    constexpr bool mixes(const node& n) const {
        const call c{g_, n};
        return (n.is<op::conv_2d>() || n.is<op::fully_connected>()) && is_quantized(c.input().type) &&
               can_select_weights(c) && c.input().shape.from_end(1) == c.input(weights_input).shape.back();
    }

    /// Whether each output channel depends only on the input channel of its number.
    constexpr bool keeps_channels_apart(const node& n) const {
        const call c{g_, n};
        bool apart = n.is<op::max_pool_2d>() || n.is<op::average_pool_2d>() ||
                     (n.is<op::depthwise_conv_2d>() && can_select_weights(c) &&
                      c.input().shape.back() == c.output().shape.back());
        visit(Operators{}, n, [&]<class Op>(Op) { apart = apart || pointwise_operator<Op>; });
        return apart;
    }

    /// The tensors from the input of a node back to the layer that makes their channels, if nothing else reads them.
    constexpr list<int> chain_before(const node& n) const {
        list<int> chain;
        for (int t = n.inputs[0]; readers_[t] == 1 && producers_[t] != node::absent;) {
            const node& before = g_.nodes[producers_[t]];
            chain.add(t);
            if (mixes(before)) return chain;
            if (!keeps_channels_apart(before)) break;
            t = before.inputs[0];
        }
        return {};
    }

    /// For each input channel, whether any of the given output channels has a weight for it. No channels stand for all.
    constexpr list<bool> live_channels(const tensor_info& weights, const list<int>& outputs) const {
        const int depth = weights.shape.back(), row_bytes = weights.elements() / weights.shape[0];
        const int rows = outputs.empty() ? weights.shape[0] : outputs.size();
        const u8* const data = g_.bytes(weights.data).data;
        const auto zero = static_cast<u8>(weights.zero_point());
        list<const u8*> lines(rows * (row_bytes / depth));  // each has one weight for each input channel
        for (int i = 0, next = 0; i < rows; ++i)
            for (int at = 0; at < row_bytes; at += depth)
                lines[next++] = data + (outputs.empty() ? i : outputs[i]) * row_bytes + at;
        list<bool> live(depth);
        const u8* const* const end = lines.end();
        for (int channel = 0; channel < depth; ++channel) {
            const u8* const* line = lines.begin();
            while (line != end && (*line)[channel] == zero) ++line;
            live[channel] = line != end;
        }
        return live;
    }

    constexpr void choose_input_channels(const node& n) {
        const tensor_info& weights = g_.tensors[n.inputs[weights_input]];
        const int depth = weights.shape.back();
        const list<int> chain = chain_before(n);
        if (chain.empty() || depth <= granule) return;
        const list<int>& outputs = kept_[n.outputs[0]];
        const list<bool> live = live_channels(weights, outputs);
        int live_count = 0;
        for (const bool is_live : live) live_count += is_live ? 1 : 0;

        const int kept_count = round_up(max(live_count, 1), granule);
        const i64 own_bytes =
            i64{outputs.empty() ? weights.shape[0] : outputs.size()} * (weights.elements() / weights.shape[0]);
        const tensor_info& makers_weights = g_.tensors[g_.nodes[producers_[chain.back()]].inputs[weights_input]];
        const i64 copies =
            ((own_bytes + makers_weights.elements()) / depth + bytes_per_channel * chain.size()) * kept_count;
        if (kept_count > depth - depth / least_gain || copied_bytes_ + copies > most_copied_bytes) return;
        copied_bytes_ += copies;
        list<int> kept;
        for (int channel = 0, spare = kept_count - live_count; channel < depth; ++channel)
            if (live[channel] || spare-- > 0) kept.add(channel);
        for (const int t : chain) kept_[t] = kept;
    }

    /// Of bytes as [rows, any, columns, width], those with the given indices. An empty list stands for all. It runs
    /// over weights, so it uses raw pointers.
    constexpr blob select(const blob& from, const list<int>& rows, int all_rows, const list<int>& columns,
                          int all_columns, int width) {
        const int row_bytes = from.size() / all_rows, line_bytes = all_columns * width;
        const int run_bytes = columns.empty() ? line_bytes : width;
        list<int> runs = columns;
        if (runs.empty()) runs.add(0);
        const int row_count = rows.empty() ? all_rows : rows.size(), start = g_.pool.size();
        g_.pool.resize(start + row_count * (row_bytes / line_bytes) * runs.size() * run_bytes);
        u8* out = g_.pool.begin() + start;
        for (int i = 0; i < row_count; ++i) {
            const u8* const row = g_.bytes(from).data + (rows.empty() ? i : rows[i]) * row_bytes;
            for (const u8* line = row; line != row + row_bytes; line += line_bytes)
                if (run_bytes == 1)
                    for (const int run : runs) *out++ = line[run];
                else
                    for (const int run : runs)
                        for (const u8* in = line + run * width, *end = in + run_bytes; in != end;) *out++ = *in++;
        }
        return pool_range{start, g_.pool.size() - start}.as_blob();
    }

    /// Keeps some indices of the weights' first and last axes, and some channels of the output. Other layers may share
    /// the constants, so the node gets new ones.
    constexpr void prune(node& n, const list<int>& rows, const list<int>& columns, const list<int>& channels) {
        const int all_channels = g_.tensors[n.outputs[0]].shape.back();
        tensor_info weights = g_.tensors[n.inputs[weights_input]];
        weights.data = select(weights.data, rows, weights.shape[0], columns, weights.shape.back(), 1);
        if (!rows.empty()) weights.shape[0] = rows.size();
        if (!columns.empty()) weights.shape.back() = columns.size();
        if (weights.quant.per_axis() && !channels.empty()) {
            weights.quant.scales = select(weights.quant.scales, {}, 1, channels, all_channels, sizeof(float));
            weights.quant.count = channels.size();
        }
        n.inputs[weights_input] = g_.tensors.add(weights);
        if (channels.empty() || !call{g_, n}.has_input(bias_input)) return;
        tensor_info bias = g_.tensors[n.inputs[bias_input]];
        bias.data = select(bias.data, {}, 1, channels, all_channels, bytes_of(bias.type));
        bias.shape = {channels.size()};
        bias.quant = {};
        n.inputs[bias_input] = g_.tensors.add(bias);
    }

    graph& g_;
    list<int> producers_, readers_;
    list<list<int>> kept_;  ///< for each tensor, its remaining channels; empty if all remain
    i64 copied_bytes_ = 0;
};

/// Drops dead channels from the layer that makes them, and from the depthwise layers, pools and functions on their way.
template <class Operators>
constexpr void drop_dead_channels(graph& g) {
    channel_pruner<Operators>{g}.run();
}

}  // namespace npuq::passes
