#pragma once

#include <npuq/ops/convolution.hpp>
#include <npuq/ops/pooling.hpp>

namespace npuq::compiler {

/// Training leaves channels that the next layer multiplies only by zero. Whatever they hold, no output depends on it,
/// so this drops them from the layer that makes them, and from the depthwise layers, pools and functions between.
template <class Operators>
class channel_pruner {
  public:
    constexpr explicit channel_pruner(graph& g)
        : g_(g), producers_(g.producers()), readers_(g.readers()), kept_(g.tensors.size()) {}

    constexpr void run() {
        for (int i = g_.nodes.size() - 1; i >= 0; --i)
            if (mixes(g_.nodes[i])) choose(g_.nodes[i]);
        if (copied_ == 0) return;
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
    /// Both processors work on 16 channels at a time.
    static constexpr int granule = 16;
    /// The remaining weights are copied, which costs a static model about a second for each 300 KB.
    static constexpr i64 most_copied = 1 << 19;

    /// Whether each output channel is a weighted sum over the whole last axis of the input.
    constexpr bool mixes(const node& n) const {
        const call c{g_, n};
        return (n.is<op::conv_2d>() || n.is<op::fully_connected>()) &&
               c.input().shape.from_end(1) == c.input(1).shape.back();
    }

    constexpr bool keeps_apart(const node& n) const {
        bool apart = n.is<op::max_pool_2d>() || n.is<op::average_pool_2d>() ||
                     (n.is<op::depthwise_conv_2d>() &&
                      g_.tensors[n.inputs[0]].shape.back() == g_.tensors[n.outputs[0]].shape.back());
        visit(Operators{}, n, [&](const auto& op) { apart = apart || requires { op.as_function(); }; });
        return apart;
    }

    /// The tensors from the input of a node back to the layer that makes their channels, if nothing else reads them.
    constexpr list<int> chain_before(const node& n) const {
        list<int> chain;
        for (int t = n.inputs[0];
             readers_[t] == 1 && producers_[t] != node::absent && g_.tensors[t].planned_offset < 0;) {
            const node& before = g_.nodes[producers_[t]];
            chain.add(t);
            if (mixes(before)) return chain;
            if (!keeps_apart(before)) break;
            t = before.inputs[0];
        }
        return {};
    }

    constexpr void choose(const node& n) {
        const tensor_info& w = g_.tensors[n.inputs[1]];
        const list<int>& rows = kept_[n.outputs[0]];
        const int depth = w.shape.back(), row = w.elements() / w.shape[0],
                  count = rows.empty() ? w.shape[0] : rows.size();
        const list<int> chain = chain_before(n);
        if (chain.empty() || depth <= granule) return;
        const u8* const data = g_.bytes(w.data).data;
        const auto zero = static_cast<u8>(w.zero_point());
        list<bool> needed(depth);
        int live = 0;
        for (int channel = 0; channel < depth; ++channel) {
            bool used = false;
            for (int i = 0; i < count && !used; ++i)
                for (int at = (rows.empty() ? i : rows[i]) * row + channel, end = at + row; at < end && !used;
                     at += depth)
                    used = data[at] != zero;
            needed[channel] = used, live += used ? 1 : 0;
        }
        const int size = round_up(max(live, 1), granule);
        const tensor_info& maker = g_.tensors[g_.nodes[producers_[chain.back()]].inputs[1]];
        const i64 copies = (i64{count} * row + maker.elements()) / depth * size + 32 * size * chain.size();
        if (size > depth - depth / 8 || copied_ + copies > most_copied) return;
        copied_ += copies;
        list<int> kept;
        for (int channel = 0, spare = size - live; channel < depth; ++channel)
            if (needed[channel] || spare-- > 0) kept.add(channel);
        for (const int t : chain) kept_[t] = kept;
    }

    /// Of bytes as [rows, any, columns, width], those with the given indices. An empty list stands for all.
    constexpr blob select(const blob& from, const list<int>& rows, int all_rows, const list<int>& columns,
                          int all_columns, int width) {
        const int row = from.size() / all_rows, run = all_columns * width, chunk = columns.empty() ? run : width;
        const int count = rows.empty() ? all_rows : rows.size(), chunks = max(columns.size(), 1),
                  start = g_.pool.size();
        g_.pool.resize(start + count * (row / run) * chunks * chunk);
        u8* out = g_.pool.begin() + start;
        const int* const column = columns.begin();
        for (int i = 0; i < count; ++i)
            for (const u8* in = g_.bytes(from).data + (rows.empty() ? i : rows[i]) * row, *end = in + row; in != end;
                 in += run)
                for (int j = 0, some = columns.size(); j < chunks; ++j)
                    for (const u8 *p = some > 0 ? in + column[j] * width : in, *last = p + chunk; p != last;)
                        *out++ = *p++;
        return {{nullptr, g_.pool.size() - start}, start};
    }

    /// Other layers may share the constants, so the node gets new ones. `channels` are those of its output.
    constexpr void prune(node& n, const list<int>& rows, const list<int>& columns, const list<int>& channels) {
        const int all = g_.tensors[n.outputs[0]].shape.back();
        tensor_info w = g_.tensors[n.inputs[1]];
        w.data = select(w.data, rows, w.shape[0], columns, w.shape.back(), 1);
        if (!rows.empty()) w.shape[0] = rows.size();
        if (!columns.empty()) w.shape.back() = columns.size();
        if (w.quant.per_axis() && !channels.empty())
            w.quant.scales = select(w.quant.scales, {}, 1, channels, all, 4), w.quant.count = channels.size();
        n.inputs[1] = g_.tensors.add(w);
        if (channels.empty() || !call{g_, n}.has_input(2)) return;
        tensor_info bias = g_.tensors[n.inputs[2]];
        bias.data = select(bias.data, {}, 1, channels, all, bytes_of(bias.type));
        bias.shape = {channels.size()}, bias.quant = {};
        n.inputs[2] = g_.tensors.add(bias);
    }

    graph& g_;
    list<int> producers_, readers_;
    list<list<int>> kept_;  ///< for each tensor, its remaining channels; empty if all remain
    i64 copied_ = 0;
};

}  // namespace npuq::compiler
