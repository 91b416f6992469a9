#pragma once

#include <npuq/ops/control_flow.hpp>
#include <npuq/ops/conversion.hpp>
#include <npuq/ops/joining.hpp>
#include <npuq/ops/traits.hpp>
#include <npuq/passes/drop_unused.hpp>

// The converter has no integer kernel for functions such as SIN and POW, so it leaves them in float between a
// DEQUANTIZE and a QUANTIZE. On 8-bit data the three together are one LUT, which an NPU can apply.
namespace npuq::passes {

template <class Operators>
class float_tabulator {
  public:
    constexpr explicit float_tabulator(graph& g) : g_(g), producers_(g.producers()), readers_(g.readers()) {}

    constexpr void run() {
        for (node& n : g_.nodes)
            if (n.is<op::quantize>()) absorb(n);
        drop_unused(g_);
    }

  private:
    static constexpr int none = node::absent;

    /// The node that computes a float tensor for one reader, or null.
    constexpr node* sole_source(int tensor) const {
        const bool found =
            g_.tensors[tensor].type == element_type::float32 && producers_[tensor] != none && readers_[tensor] == 1;
        return found ? &g_.nodes[producers_[tensor]] : nullptr;
    }

    /// The position among a function's inputs of the one that is dequantized from `type`, or none.
    constexpr int dequantized_input(const node& n, element_type type) const {
        int position = none;
        visit(Operators{}, n, [&]<class Op>(Op) {
            if constexpr (tabulating_operator<Op>) position = Op::data_input({g_, n});
        });
        if (position == none || producers_[n.inputs[position]] == none) return none;
        const call before{g_, g_.nodes[producers_[n.inputs[position]]]};
        const bool fits =
            before.n.is<op::dequantize>() && before.input().type == type && !before.input().quant.per_axis();
        return fits ? position : none;
    }

    /// The functions may be joined before they are quantized, as the sines and cosines of positions are.
    constexpr void absorb(node& quantize) {
        const tensor_info& result = g_.tensors[quantize.outputs[0]];
        node* const last = sole_source(quantize.inputs[0]);
        if (last == nullptr || bytes_of(result.type) > 1 || result.quant.per_axis()) return;
        const list<int>* const parts = last->is<op::concatenation>() ? &last->inputs : &last->outputs;
        for (const int t : *parts)
            if (sole_source(t) == nullptr || dequantized_input(*sole_source(t), result.type) == none) return;

        for (const int t : *parts) {
            node& function = *sole_source(t);
            int& input = function.inputs[dequantized_input(function, result.type)];
            input = g_.nodes[producers_[input]].inputs[0];
            g_.tensors[t].type = result.type;
            g_.tensors[t].quant = result.quant;
        }
        // The two exchange their outputs, and nothing reads the one that is left to the QUANTIZE.
        std::swap(last->outputs, quantize.outputs);
    }

    graph& g_;
    list<int> producers_, readers_;
};

/// Lets such functions read and write the 8-bit tensors around them. It runs before the nodes have their back ends, and
/// costs nothing if `Operators` has no such function.
template <an_operator... Ops>
constexpr void tabulate_floats(const boost::hana::basic_tuple<Ops...>& /*operators*/, [[maybe_unused]] graph& g) {
    if constexpr ((tabulating_operator<Ops> || ...))
        for_each_graph(g, [](graph& each) { float_tabulator<boost::hana::basic_tuple<Ops...>>{each}.run(); });
}

}  // namespace npuq::passes
