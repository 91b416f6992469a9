#pragma once

#include <npuq/ops/all.hpp>

#include <optional>
#include <utility>

// Any function of one 8-bit value is a table, so a chain of such operators is one table.
namespace npuq::compiler {

/// What a node comes down to.
struct tabled {
    int source = node::absent;  ///< the tensor that indexes `table`, if the node is a function of one
    list<int> table{};          ///< filled only once it is needed
    bool merged = false;        ///< it stands for earlier nodes too
    bool absorbed = false;      ///< a later node stands for it
};

/// Merges a function into the function before it, and x times f(x) into f, where nothing else reads the first.
template <class Operators>
class table_merger {
  public:
    constexpr table_merger(const graph& g, const list<bool>& on_npu, bool only_on_npu)
        : g_(g),
          on_npu_(on_npu),
          only_on_npu_(only_on_npu),
          producers_(g.producers()),
          readers_(g.readers()),
          all_(g.nodes.size()) {}

    constexpr list<tabled> run() {
        for (int i = 0; i < g_.nodes.size(); ++i) {
            const call c{g_, g_.nodes[i]};
            if (c.output_count() != 1 || !is_quantized(c.output().type) || bytes_of(c.output().type) != 1 ||
                c.output().planned_offset >= 0 || (only_on_npu_ && !on_npu_[i]))
                continue;
            if (c.n.is<op::mul>()) merge_product(i, c);
            else if (const std::optional<function> f = function_of(c.n)) merge_function(i, c, *f);
        }
        return std::move(all_);
    }

  private:
    static constexpr std::optional<function> function_of(const node& n) {
        std::optional<function> f;
        visit(Operators{}, n, [&](const auto& op) {
            if constexpr (requires { op.as_function(); }) f = op.as_function();
        });
        return f;
    }

    /// The node that computes a tensor for `reader` alone as a function of one other, or none.
    constexpr int link_of(int tensor, int reader) const {
        const int before = producers_[tensor];
        return before != node::absent && all_[before].source != node::absent && readers_[tensor] == 1 &&
                       on_npu_[before] == on_npu_[reader]
                   ? before
                   : node::absent;
    }

    /// `next(stored source, result so far)` gives the node's result.
    constexpr void absorb(int before, int index, auto next) {
        const call first{g_, g_.nodes[before]};
        tabled& link = all_[before];
        if (const std::optional<function> f = function_of(first.n); f && !link.merged)
            link.table = f->table(first.input(), first.output());
        const int lowest = static_cast<int>(range_of(first.input().type).low);
        all_[index] = {link.source,
                       byte_table(first.input().type, [&](int q) { return next(q, link.table[q - lowest]); }), true};
        link.absorbed = true;
    }

    constexpr void merge_function(int index, const call& c, const function& f) {
        all_[index].source = c.n.inputs[0];
        const int before = link_of(c.n.inputs[0], index);
        if (before == node::absent) return;
        const list<int> own = f.table(c.input(), c.output());
        absorb(before, index,
               [&](int /*q*/, int value) { return own[value - static_cast<int>(range_of(c.input().type).low)]; });
    }

    constexpr void merge_product(int index, const call& c) {
        for (const int side : {0, 1}) {
            const int before = link_of(c.n.inputs[side], index);
            if (before == node::absent || all_[before].source != c.n.inputs[1 - side]) continue;
            const clamp_range range = c.as<op::mul>().range(c);
            return absorb(before, index, [&, factor = product_factor(c)](int q, int value) {
                const i64 product = i64{q - c.input(1 - side).zero_point()} * (value - c.input(side).zero_point());
                return clamp(rescale(product, factor) + c.output().zero_point(), range.low, range.high);
            });
        }
    }

    const graph& g_;
    const list<bool>& on_npu_;
    bool only_on_npu_;
    list<int> producers_, readers_;
    list<tabled> all_;
};

}  // namespace npuq::compiler
