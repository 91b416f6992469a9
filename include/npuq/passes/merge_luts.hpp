#pragma once

#include <npuq/ops/integer/all.hpp>
#include <npuq/passes/drop_unused.hpp>

// Any function of one 8-bit value is a LUT. Here a "function" is an elementwise node on 8-bit values that reads one
// tensor, and besides that only constants whose elements are all equal. So a chain of functions is one LUT, and so is
// arithmetic on two functions of one tensor, such as x times its sigmoid.
namespace npuq::passes {

class lut_merger {
  public:
    /// `fuses_luts` says for each back end whether its operators can end with a LUT.
    constexpr lut_merger(graph& g, const list<bool>& fuses_luts)
        : g_(g), fuses_luts_(fuses_luts), producers_(g.producers()), readers_(g.readers()) {}

    constexpr void run() {
        for (node& n : g_.nodes)
            if (is_elementwise(n)) merge(n);
        if (merged_) drop_unused(g_);
    }

  private:
    static constexpr int none = node::absent;
    /// On fewer elements, loading a LUT takes an NPU longer than the arithmetic that it would replace.
    static constexpr int fewest_elements = 1024;
    /// A convolution with so many weights for each result leaves its output stage the time for a LUT.
    static constexpr int weights_that_hide_a_lut = 128;

    /// A product can always be merged, since that is how a gated activation is written. Other arithmetic is merged only
    /// for the back ends that fuse LUTs: a CPU may add faster than it looks up.
    constexpr bool is_elementwise(const node& n) const {
        const call c{g_, n};
        const bool unary = n.is<integer::lookup>() || n.is<integer::rescale>();
        const bool sum = n.is<integer::add>() && c.as<integer::add>().what != arithmetic::squared_difference;
        const bool binary = sum || n.is<integer::plain_binary>();
        if (!unary && !n.is<integer::multiply>() && !(binary && tabulates_arithmetic(n))) return false;
        return c.input().type == c.output().type && is_quantized(c.input().type) && bytes_of(c.input().type) == 1;
    }

    constexpr bool tabulates_arithmetic(const node& n) const {
        return fuses_luts_[n.backend] && g_.tensors[n.outputs[0]].elements() >= fewest_elements;
    }

    /// Whether an input of a node is a constant that counts as one number.
    constexpr bool is_number(int tensor, const node& reader) const {
        const tensor_info& t = g_.tensors[tensor];
        if (!t.is_constant || reader.inputs.size() == 1 || !tabulates_arithmetic(reader)) return false;
        const byte_view values = g_.bytes(t.data);
        for (int i = 1; i < values.size; ++i)
            if (values.data[i] != values.data[0]) return false;
        return values.size > 0;
    }

    /// The one tensor that a node is a function of, or none.
    constexpr int argument_of(const node& n) const {
        if (!is_elementwise(n)) return none;
        int argument = none;
        for (const int t : n.inputs) {
            if (is_number(t, n)) continue;
            if (argument != none && t != argument) return none;
            argument = t;
        }
        return argument != none && g_.tensors[argument].shape == g_.tensors[n.outputs[0]].shape ? argument : none;
    }

    /// The argument of the function that computes a tensor for `reader` alone, or none.
    constexpr int argument_behind(int tensor, const node& reader) const {
        const int before = producers_[tensor],
                  own_reads = reader.inputs[0] == reader.inputs.back() ? reader.inputs.size() : 1;
        if (before == none || readers_[tensor] > own_reads || g_.nodes[before].backend != reader.backend) return none;
        return argument_of(g_.nodes[before]);
    }

    /// The tensor that a node is a function of once it has absorbed one or two functions before it, or none.
    constexpr int source_of(const node& n) const {
        if (const int argument = argument_of(n); argument != none) return argument_behind(argument, n);
        if (n.inputs.size() == 1) return none;
        const int first = n.inputs[0], second = n.inputs[1];
        const int behind_first = argument_behind(first, n), behind_second = argument_behind(second, n);
        if (behind_first == second) return second;
        if (behind_second == first) return first;
        return behind_first == behind_second ? behind_first : none;
    }

    /// Whether a function by itself is cheaper as a LUT at the end of the layer before it. A sum always is. A product
    /// takes about as long as the LUT, unless that is hidden.
    constexpr bool is_cheaper_fused(const node& n, int argument) const {
        if (!tabulates_arithmetic(n) || producers_[argument] == none || readers_[argument] > 1) return false;
        const call before{g_, g_.nodes[producers_[argument]]};
        if (!before.n.is<integer::convolution>() || before.n.backend != n.backend) return false;
        if (n.is<integer::add>()) return true;
        const call c{g_, n};
        const bool scales =
            n.is<integer::multiply>() || (n.is<integer::rescale>() && !c.as<integer::rescale>().only_clamps(c));
        const filter weights = before.as<integer::convolution>().weights;
        return scales && weights.kernel_area() * weights.depth >= weights_that_hide_a_lut;
    }

    /// The values of an input of `reader` for each value of `source`, from the lowest on.
    constexpr list<int> values_of(int tensor, const node& reader, int source) const {
        const tensor_info& t = g_.tensors[tensor];
        if (tensor == source) return byte_table(t.type, [](int x) { return x; });
        if (is_number(tensor, reader)) return list<int>(256, static_cast<int>(g_.integer(t, 0)));
        return results_of(g_.nodes[producers_[tensor]], source);
    }

    /// The results of a node for each value of `source`, from the lowest on.
    constexpr list<int> results_of(const node& n, int source) const {
        const call c{g_, n};
        const element_type type = c.output().type;
        const auto low = static_cast<int>(range_of(type).low), high = static_cast<int>(range_of(type).high);
        list<int> results = values_of(n.inputs[0], n, source);
        const int first_zero = c.input().zero_point(), zero = c.output().zero_point();
        if (n.is<integer::lookup>()) {
            const u8* const entries = g_.bytes(c.as<integer::lookup>().entries.as_blob()).data;
            for (int& x : results) x = low < 0 ? static_cast<i8>(entries[x - low]) : entries[x];
            return results;
        }
        if (n.is<integer::rescale>()) {
            for (const auto line = c.as<integer::rescale>(); int& x : results)
                x = clamp(line.apply(x - first_zero, zero), low, high);
            return results;
        }
        const list<int> seconds = values_of(n.inputs[1], n, source);
        const int second_zero = c.input(1).zero_point(), *second = seconds.begin();
        const auto combine = [&](const auto& op) {
            for (int& x : results) x = clamp(op.apply(x - first_zero, *second++ - second_zero, zero), low, high);
        };
        if (n.is<integer::add>()) combine(c.as<integer::add>());
        else if (n.is<integer::multiply>()) combine(c.as<integer::multiply>());
        else
            for (const arithmetic what = c.as<integer::plain_binary>().what; int& x : results)
                x = calculate(what, x, *second++);
        return results;
    }

    constexpr void merge(node& n) {
        int source = source_of(n);
        if (source == none) {
            source = argument_of(n);
            if (source == none || !is_cheaper_fused(n, source)) return;
        }
        const list<int> entries = results_of(n, source);
        for (const int t : n.inputs) {
            if (--readers_[t] > 0 || t == source || producers_[t] == none) continue;
            for (const int earlier : g_.nodes[producers_[t]].inputs) --readers_[earlier];
        }
        ++readers_[source];
        const int backend = n.backend;
        n = node::of(integer::lookup{g_.keep_table(entries, 1)}, {source}, n.outputs, n.index);
        n.backend = backend;
        merged_ = true;
    }

    graph& g_;
    const list<bool>& fuses_luts_;
    list<int> producers_, readers_;
    bool merged_ = false;
};

/// Merges each function into the functions before it, where nothing else reads those.
constexpr void merge_luts(graph& g, const list<bool>& fuses_luts) { lut_merger{g, fuses_luts}.run(); }

}  // namespace npuq::passes
