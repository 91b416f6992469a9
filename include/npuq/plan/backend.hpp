#pragma once

#include <npuq/ops/integer/all.hpp>
#include <npuq/plan/builder.hpp>

// A back end is what npuq knows of one processor. The compiler asks it these things, in this order:
//
//  1. `rules_for(op)`: what a source operator must meet to run there, as a Hana sequence of rules.
//  2. `context(base)`: its own lowering context, for which `lower(op, call, context)`, `copy` and `fill` are found by
//     argument-dependent lookup. Those append to `works`, and each element of that becomes one task.
//  3. `footprint_of(work, buffers)`: what a task reads and writes. `for_each_address(work, visit)` lets the compiler
//     move it.
//  4. `choose_layouts(buffers, shared, may_pad)`, if it has that: the layouts of the buffers that only it touches.
//  5. `configurations(work, situation, builder)`: the good ways to run a task, each priced by its one cost function.
//  6. `encode(work, configuration, builder)`: once the schedule stands, fixes one, and adds the constants that need it.
//  7. `emit(stripes, link_context)`: once the constants are encoded, writes the steps for some adjacent stripes.
namespace npuq::plan {

/// What the `lower` function of an operator starts from on any back end. Its operands are placed beforehand.
struct lowering_context {
    builder& plan;
    list<operand> inputs{}, outputs{};
    address lut{};  ///< through which the results must go, if the back end `fuses_luts`

    constexpr const operand& input(int i = 0) const { return inputs[i]; }
    constexpr const operand& output(int i = 0) const { return outputs[i]; }

    /// Of the inputs and then the outputs.
    constexpr small_list<address, step::most_operands> addresses() const {
        small_list<address, step::most_operands> all;
        for (const list<operand>* side : {&inputs, &outputs})
            for (const operand& x : *side)
                if (x.at.exists()) all.add(x.at);
        return all;
    }

    constexpr small_list<address, step::most_operands> addresses_and(address last) const {
        small_list<address, step::most_operands> all = addresses();
        all.add(last);
        return all;
    }
};

template <class T>
concept backend_context = std::derived_from<T, lowering_context>;

/// The operand itself if it is dense, and else a copy that is.
constexpr operand made_dense(const backend_context auto& to, const operand& x) {
    if (x.dense()) return x;
    const operand dense = to.plan.temporary(x.type, x.shape, x.zero_point);
    copy(to, x, dense);
    return dense;
}

/// The SRAM in which constants can be staged: the gaps between the feature maps there, up to a ceiling.
struct staging_area {
    region where = region::arena;
    i64 ceiling = 0;
    i64 spare_ceiling = 0;  ///< a higher one, which may be used if it is clearly faster
    list<allocation> feature_maps{};
    list<allocation> copies{};  ///< those that have been made
};

/// What a back end emits into. Every buffer has its size and its offset.
struct link_context {
    program& out;
    const list<task>& tasks;
    staging_area staging;
    int constant_bytes = 0;            ///< the commands follow them in the image
    bool follows_state_write = false;  ///< a task before these stripes may have changed the model's state

    /// Adds the step that runs a payload. The linker gives it the other operands.
    constexpr void add_stream(int node, int first_word, int bytes) {
        out.steps.add({.node = node,
                       .kernel = id_of<npu_call>,
                       .parameters = erased<64>::from(npu_call{{bytes}}),
                       .operands = {{-1, constant_bytes + 4 * first_word}},
                       .follows_state_write = follows_state_write});
    }

    /// Says that the commands so far, since the last mark, are those of an operator.
    constexpr void mark_commands(int node) {
        if (out.marks.empty()) out.marks.add({constant_bytes, -1});
        if (out.marks.back().node != node) out.marks.add({0, node});
        out.marks.back().end = constant_bytes + 4 * out.commands.size();
    }
};

/// What the compiler may assume of a back end.
struct backend_traits {
    std::string_view name;
    int alignment = 16;        ///< of every buffer
    bool takes_views = false;  ///< its operators can read and write parts of larger tensors, if each pixel is dense
    bool convolves_into_views = false;  ///< at least its convolutions can write such parts
    bool fuses_luts = false;            ///< its operators can end with a LUT
    bool stages_constants = false;      ///< it can copy constants to SRAM ahead of their use
    memory_system memory{};
};

template <class T>
concept backend = requires(T b, typename T::work& work, const lowering_context& base, const operand& x, builder& plan,
                           const list<buffer>& buffers, const list<scheduled_stripe>& stripes, link_context& link) {
    { b.traits() } -> std::same_as<backend_traits>;
    { b.works } -> std::same_as<list<typename T::work>&>;
    { b.context(base) } -> backend_context;
    copy(b.context(base), x, x);
    fill(b.context(base), x, u64{}, x);
    { T::footprint_of(work, buffers) } -> std::same_as<footprint>;
    T::for_each_address(work, [](address&) {});
    { b.configurations(0, situation{}, plan) } -> std::same_as<list<configuration>>;
    b.encode(0, configuration{}, plan);
    b.emit(stripes, link);
};

template <class T>
concept chooses_layouts =
    backend<T> && requires(T b, list<buffer>& buffers) { b.choose_layouts(buffers, list<bool>{}, true); };

}  // namespace npuq::plan
