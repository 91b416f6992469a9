#pragma once

#include <npuq/ops/integer/all.hpp>

#include <utility>

namespace npuq {

/// What the `legalize` function of a source operator writes its integer operators to. They take the back end of the
/// node that they replace. References to tensors last only until `temporary` is called.
class legalizer {
  public:
    constexpr explicit legalizer(graph& g) : g_(g) {}

    /// The nodes that are added from now on stand for this one.
    constexpr void begin(const node& source) { source_ = &source; }

    /// An operator with the operands of the source node.
    template <operator_attributes Op>
    constexpr void replace_with(const Op& op) {
        add(op, source_->inputs, source_->outputs);
    }

    template <operator_attributes Op>
    constexpr void add(const Op& op, list<int> inputs, list<int> outputs) {
        node n = node::of(op, std::move(inputs), std::move(outputs), source_->index);
        n.backend = source_->backend;
        g_.nodes.add(std::move(n));
    }

    /// Leaves the source node as it is, for a back end that can lower it so.
    constexpr void keep() { g_.nodes.add(*source_); }

    /// A new tensor with the shape of another, and with its type unless one is given.
    constexpr int temporary(int like, scaling own, element_type type = element_type::unknown) {
        tensor_info t;
        t.type = type == element_type::unknown ? g_.tensors[like].type : type;
        t.shape = g_.tensors[like].shape;
        t.quant = quantization::per_tensor(own);
        return g_.tensors.add(t);
    }

    constexpr void requantize(const scaling_change& change, int input, int output) {
        if (change.type == element_type::int16) add(integer::rescale::of(change), {input}, {output});
        else add(integer::lookup{table(change.table(), 1)}, {input}, {output});
    }

    /// Stores a table whose entries have `width` bytes. Equal tables are stored once, which keeps the pool small.
    template <std::integral T>
    constexpr pool_range table(const list<T>& entries, int width) {
        const pool_range fresh = g_.keep_table(entries, width);
        for (const pool_range known : tables_) {
            if (g_.bytes(known.as_blob()) != g_.bytes(fresh.as_blob())) continue;
            g_.pool.resize(fresh.offset);
            return known;
        }
        if (tables_.size() < most_remembered) tables_.add(fresh);
        return fresh;
    }

  private:
    /// This keeps the time linear in a model of many different tables.
    static constexpr int most_remembered = 256;

    graph& g_;
    const node* source_ = nullptr;
    list<pool_range> tables_;
};

}  // namespace npuq
