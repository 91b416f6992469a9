#pragma once

#include <npuq/ir/graph.hpp>

#include <concepts>
#include <string>

// Writes a graph as text, for people. `t7` is tensor 7, and the number before a node is that of its operator in the
// user's model. It is for hosts.
namespace npuq {

/// An operator that can say what its attributes are.
template <class Op>
concept prints_attributes = requires(const Op op) {
    { op.print() } -> std::same_as<text>;
};

inline std::string print_tensor(const graph& g, int index) {
    if (index == node::absent) return "none";
    const tensor_info& t = g.tensors[index];
    return format('t', index, t.is_constant ? " constant " : t.is_state ? " state " : " ", t).data();
}

/// `attributes_of(node)` gives the words for a node's attributes, and `backend_name(position)` those for its back end.
std::string print_graph(const graph& g, std::invocable<const node&> auto attributes_of,
                        std::invocable<int> auto backend_name) {
    std::string lines;
    const auto print = [&](const auto& part) {
        for (const int t : part.inputs) lines += "input " + print_tensor(g, t) + '\n';
        for (const node& n : part.nodes) {
            lines += format(n.index, ' ', n.name, " on ", backend_name(n.backend), '\n').view();
            if (const text attributes = attributes_of(n); !attributes.empty())
                lines.append("    ").append(attributes.view()).append("\n");
            if (n.lut.entries.exists()) lines += format("    then a LUT of ", n.lut.entries.bytes, " bytes\n").view();
            for (const int t : n.inputs) lines += "    reads " + print_tensor(g, t) + '\n';
            for (const int t : n.outputs) lines += "    writes " + print_tensor(g, t) + '\n';
        }
        for (const int t : part.outputs) lines += format("output t", t, '\n').view();
    };
    print(g);
    for (const subgraph& s : g.subgraphs) {
        lines += format("## subgraph ", s.number, '\n').view();
        print(s);
    }
    return lines;
}

}  // namespace npuq
