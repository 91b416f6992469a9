#pragma once

#include <npuq/passes/drop_dead_channels.hpp>
#include <npuq/passes/drop_unused.hpp>
#include <npuq/passes/fold_dequantize.hpp>
#include <npuq/passes/fold_padding.hpp>
#include <npuq/passes/fold_sign_change.hpp>
#include <npuq/passes/fuse_activations.hpp>
#include <npuq/passes/fuse_resize.hpp>
#include <npuq/passes/hoist_luts.hpp>
#include <npuq/passes/legalize.hpp>
#include <npuq/passes/merge_luts.hpp>
#include <npuq/passes/order_for_memory.hpp>
#include <npuq/passes/shorten_state_copies.hpp>
#include <npuq/passes/take_turns.hpp>

// A pass changes a valid graph whose nodes have their back ends, and leaves every output of the model as it is. These
// are all the passes, in their order. Each function calls `run(name, pass)`, and `pass(graph)` does the work.
namespace npuq::passes {

/// These decide which of the user's operators remain, and in what order.
template <class Operators>
constexpr void for_each_source_pass(bool saves_memory, auto run) {
    run("fold-padding", fold_padding<Operators>);
    run("fold-dequantize", fold_dequantize);
    run("drop-unused", drop_unused);
    run("shorten-state-copies", shorten_state_copies);
    run("order-for-memory", [&](graph& g) {
        if (saves_memory) order_for_memory(g);
    });
}

/// These lead from there to the integer operators that the back ends lower. `fuses_luts` says for each back end
/// whether its operators can end with a LUT. Those that can are NPUs, which also take the other fused forms here.
template <class Operators>
constexpr void for_each_integer_pass(const list<bool>& fuses_luts, auto run) {
    run("drop-dead-channels", drop_dead_channels<Operators>);
    run("legalize", legalize<Operators>);
    run("fold-sign-change", [&](graph& g) { fold_sign_change(g, fuses_luts); });
    run("merge-luts", [&](graph& g) { merge_luts(g, fuses_luts); });
    run("fuse-activations", [&](graph& g) { fuse_activations(g, fuses_luts); });
    run("hoist-luts", [&](graph& g) { hoist_luts(g, fuses_luts); });
    run("fuse-resize", [&](graph& g) { fuse_resize(g, fuses_luts); });
    run("take-turns", [](graph& g) {
        if (g.in_subgraph && !has_state(g)) take_turns(g);
    });
}

}  // namespace npuq::passes
