#pragma once

#include <npuq/ops/integer/all.hpp>
#include <npuq/passes/drop_unused.hpp>

// Any function of one 8-bit value is a LUT. So a chain of such functions is one LUT, and so is x times a function of x.
namespace npuq::passes {

class lut_merger {
  public:
    constexpr explicit lut_merger(graph& g) : g_(g), producers_(g.producers()), readers_(g.readers()) {}

    constexpr void run() {
        for (node& n : g_.nodes) {
            if (is_function(n)) merge_function(n);
            else if (n.is<integer::multiply>() && on_bytes(n)) merge_product(n);
        }
        if (merged_) drop_unused(g_);
    }

  private:
    constexpr bool on_bytes(const node& n) const {
        const call c{g_, n};
        return c.input().type == c.output().type && bytes_of(c.input().type) == 1;
    }

    constexpr bool is_function(const node& n) const {
        return (n.is<integer::lookup>() || n.is<integer::rescale>()) && on_bytes(n);
    }

    /// The position of the function that computes a tensor for `reader` alone, or none.
    constexpr int function_behind(int tensor, const node& reader) const {
        const int before = producers_[tensor];
        if (before == node::absent || readers_[tensor] > 1) return node::absent;
        return is_function(g_.nodes[before]) && g_.nodes[before].backend == reader.backend ? before : node::absent;
    }

    /// The result of a function for each value, from the lowest on.
    constexpr list<int> results_of(const node& function) const {
        const call c{g_, function};
        const element_type type = c.input().type;
        if (function.is<integer::rescale>()) {
            const int from = c.input().zero_point(), to = c.output().zero_point();
            return byte_table(type, [&, line = c.as<integer::rescale>()](int x) { return line.apply(x - from, to); });
        }
        const u8* entry = g_.bytes(c.as<integer::lookup>().entries.as_blob()).data;
        return byte_table(
            type, [&](int /*x*/) -> int { return type == element_type::int8 ? static_cast<i8>(*entry++) : *entry++; });
    }

    /// Makes `n` look up `then(x, first(x))` for the input x of the function `first`.
    constexpr void absorb(const node& first, node& n, auto then) {
        const list<int> earlier = results_of(first);
        const int* result = earlier.begin();
        const list<int> entries = byte_table(g_.tensors[n.outputs[0]].type, [&](int x) { return then(x, *result++); });
        const int backend = n.backend;
        n = node::of(integer::lookup{g_.keep_table(entries, 1)}, {first.inputs[0]}, n.outputs, n.index);
        n.backend = backend;
        merged_ = true;
    }

    constexpr void merge_function(node& n) {
        const int before = function_behind(n.inputs[0], n);
        if (before == node::absent) return;
        const list<int> own = results_of(n);
        const auto lowest = static_cast<int>(range_of(g_.tensors[n.inputs[0]].type).low);
        absorb(g_.nodes[before], n, [&](int /*x*/, int value) { return own[value - lowest]; });
    }

    constexpr void merge_product(node& n) {
        const call c{g_, n};
        for (const int side : {0, 1}) {
            const int before = function_behind(n.inputs[side], n), source = n.inputs[1 - side];
            if (before == node::absent || g_.nodes[before].inputs[0] != source) continue;
            const auto op = c.as<integer::multiply>();
            const int source_zero = c.input(1 - side).zero_point(), value_zero = c.input(side).zero_point(),
                      result_zero = c.output().zero_point();
            --readers_[source];
            return absorb(g_.nodes[before], n, [&](int x, int value) {
                const i64 product = i64{x - source_zero} * (value - value_zero);
                return clamp(rescale(product, op.factor) + result_zero, op.range.low, op.range.high);
            });
        }
    }

    graph& g_;
    list<int> producers_, readers_;
    bool merged_ = false;
};

/// Merges a function into the function before it, and x times f(x) into f, where nothing else reads the first.
constexpr void merge_luts(graph& g) { lut_merger{g}.run(); }

}  // namespace npuq::passes
