#pragma once

#include <npuq/host/figures.hpp>
#include <npuq/ops/control_flow.hpp>

#include <set>

// Finds what has become of the layers that have no work of their own.
namespace npuq::host {

/// Remembers how the layers of a model were connected before any pass ran. Passes keep the numbers of tensors.
class source_layers {
  public:
    explicit source_layers(graph& g) {
        for_each_node(g, [&](const node& n) {
            if (!called_by(n).empty()) callers_.insert(n.index);
            if (!n.outputs.empty()) output_of_[n.index] = n.outputs[0];
            for (const int t : n.inputs) first_reader_.emplace(t, n.index);
        });
    }

    /// `g` has been validated, which completes its shapes.
    void add_shapes(const graph& g, layer_map& layers) const {
        for (const auto& [index, tensor] : output_of_)
            layers[index].shape.assign(g.tensors[tensor].shape.begin(), g.tensors[tensor].shape.end());
    }

    /// Gives a reason to each layer that runs nowhere. `g` is the graph after the passes.
    void explain_idle_layers(graph& g, const plan::program& program, layer_map& layers) const {
        remaining left;
        for_each_node(g, [&](const node& n) {
            left.layers.insert(n.index);
            for (const int t : n.outputs) left.writer.emplace(t, n.index);
            if (!n.inputs.empty()) left.first_input.emplace(n.index, n.inputs[0]);
        });
        join_chains(program, layers);
        for (auto& [index, layer] : layers) {
            if (layer.place != "none") continue;
            const auto output = output_of_.find(index);
            const int tensor = output == output_of_.end() ? node::absent : output->second;
            const bool is_constant = tensor != node::absent && g.tensors[tensor].is_constant;
            const bool is_input = std::ranges::count(g.inputs, tensor) > 0;
            const bool remains = left.layers.contains(index), calls = callers_.contains(index);
            if (!is_constant && !is_input && !remains && !calls) layer.joined = heir_of(index, left, layers);
            layer.reason = layer.joined ? "it joined layer " + std::to_string(*layer.joined) + " (" +
                                              layers.at(*layer.joined).type + ')'
                           : is_constant ? "its result is a constant"
                           : remains     ? "it is a view, so no data moves"
                           : calls       ? "its subgraph is unrolled, or not needed"
                                         : "it was folded away, or no output needs it";
        }
    }

  private:
    /// Of the graph after the passes.
    struct remaining {
        std::set<int> layers;
        std::map<int, int> writer;       ///< the layer of each tensor
        std::map<int, int> first_input;  ///< of each layer
    };

    /// A layer that has a task but no kernel is a DMA, or else a later operation of an Ethos-U85's chain.
    static void join_chains(const plan::program& program, layer_map& layers) {
        std::optional<int> head;
        for (const int index : program.timeline) {
            const auto found = layers.find(index);
            if (found == layers.end()) continue;
            summary::layer& layer = found->second;
            if (layer.place != "none") head = layer.place == "npu" ? std::optional{index} : std::nullopt;
            else if (layer.sram_traffic.written + layer.external_traffic.written > 0) layer.place = "npu";
            else if (!layer.joined) layer.joined = head;
        }
    }

    /// Follows the data of a dropped layer forwards to the first tensor that is still computed, and from there back
    /// through views to the layer that computes it.
    std::optional<int> heir_of(int index, const remaining& left, const layer_map& layers) const {
        const auto lookup = [](const std::map<int, int>& in, std::optional<int> key) {
            return key && in.contains(*key) ? std::optional{in.at(*key)} : std::nullopt;
        };
        // The counts bound both walks, since state can close a cycle.
        std::optional<int> tensor = lookup(output_of_, index);
        for (std::size_t i = 0; tensor && !left.writer.contains(*tensor) && i < layers.size(); ++i)
            tensor = lookup(output_of_, lookup(first_reader_, tensor));
        std::optional<int> heir = lookup(left.writer, tensor);
        for (std::size_t i = 0; heir && layers.at(*heir).place == "none" && i < layers.size(); ++i) {
            if (const std::optional<int> head = layers.at(*heir).joined) return head;
            heir = lookup(left.writer, lookup(left.first_input, heir));
        }
        return heir;
    }

    std::map<int, int> output_of_;     ///< the first of each layer
    std::map<int, int> first_reader_;  ///< the layer, for each tensor
    std::set<int> callers_;            ///< the WHILE and IF layers
};

}  // namespace npuq::host
