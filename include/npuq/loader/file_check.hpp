#pragma once

#include <npuq/loader/cpu_operators.hpp>
#include <npuq/loader/stream_check.hpp>

// Checks a file in Vela's form before any of it runs, and works out the layout of its arena.
namespace npuq::loader {

inline bool is_stream(const tflite::operator_code& code) { return code.id == id_of<op::precompiled>; }

/// `Npu` is an NPU index, and `Ops` are the operators that may run on the CPU.
template <int Npu, loadable_operator... Ops>
class file_checker {
  public:
    explicit file_checker(byte_view file) : parts_(file) {}

    /// Fills in `layout`, or else `problem`.
    void check(arena_layout& layout) {
        if (parts_.plan.size == 0) problem << "the file has no memory plan, so it is not compiled for an NPU";
        if (parts_.operators.size() > limits::operators || parts_.tensors.size() > limits::tensors)
            problem = format("the file has too many operators or tensors");
        // Each pass needs the sizes that the one before has found.
        for_each_operator([&](const table& entry, const tflite::operator_code& code) { cover(entry, code, layout); });
        cover_interface(layout);
        for_each_operator([&](const table& entry, const tflite::operator_code& code) {
            if (is_stream(code)) check_stream(entry, layout);
        });
        place_inputs(layout);
        check_operators(layout);
        if (const int placed = layout.placed.size(); placed > 0) {
            // Placing a tensor changes it for the operators before its own too. A run sees only the final layout.
            check_operators(layout);
            if (layout.placed.size() != placed) fail("an operator reads a tensor whose shape is not known yet");
        }
        const index_list outputs{parts_.graph, tflite::schema::subgraph::outputs};
        for (int i = 0; i < outputs.size(); ++i)
            require_place(outputs[i], parts_.locate(outputs[i], layout).begin >= 0);
        // What was read from a damaged file means nothing, so this reason comes before any other.
        if (parts_.file.damaged) problem = format("the file is cut short or damaged");
    }

    text problem;  ///< the first fault, or empty

  private:
    using table = tflite::table;

    /// The NPU's regions start on multiples of 16 bytes.
    static constexpr int file_alignment = 16;

    bool is_sound() const { return problem.empty() && !parts_.file.damaged; }

    /// Stops at the first fault, and puts the operator in front of its words.
    void for_each_operator(auto visit) {
        for (int i = 0; i < parts_.operators.size() && is_sound(); ++i) {
            const table entry = parts_.operators[i];
            const tflite::operator_code code = parts_.code_of(entry);
            visit(entry, code);
            if (!problem.empty()) name_operator(i, code);
        }
    }

    void name_operator(int index, const tflite::operator_code& code) {
        problem = format("operator ", index, " (", code.name(), "): ", problem);
    }

    void fail(std::string_view words) {
        if (problem.empty()) problem << words;
    }

    void require_place(int tensor, bool has_place) {
        if (!has_place && problem.empty()) problem << "tensor " << tensor << " has no place in the memory plan";
    }

    /// Makes the planned part of the arena hold a tensor, if the plan has it.
    void cover(int tensor, arena_layout& layout) {
        const contents::located_tensor found = parts_.locate(tensor, layout);
        if (found.begin < 0) return;
        layout.planned_bytes = max(layout.planned_bytes, found.end);
        if (static_cast<int>(found.begin) % bytes_of(found.tensor.type) != 0)
            fail("the memory plan does not align a tensor to its elements");
    }

    void cover(const table& entry, const tflite::operator_code& code, arena_layout& layout) {
        namespace schema = tflite::schema;
        const index_list inputs{entry, schema::operation::inputs}, outputs{entry, schema::operation::outputs};
        // A hostile file could give every operator the same long lists.
        operands_ += min(inputs.size(), most_operands) + min(outputs.size(), most_operands);
        if (operands_ >= most_operands) return fail("the file has too many operands");
        if (!is_stream(code) && ((code.id != id_of<Ops>) && ...))
            return fail("it runs on the CPU, and is not among the operators that loaded_model is given");
        if (is_stream(code) && (inputs.size() < schema::ethos_u::first_tensor ||
                                !entry.vector(schema::operation::custom_options).spells(schema::npu_options)))
            return fail("it needs a payload of the kind COP1, constants, an arena and fast memory");
        // Vela's plan lays the fast memory over the arena, for the driver to replace.
        for (int i = 0; i < inputs.size(); ++i)
            if (inputs[i] != node::absent && (!is_stream(code) || i != schema::ethos_u::fast_scratch))
                cover(inputs[i], layout);
        for (int i = 0; i < outputs.size(); ++i) cover(outputs[i], layout);
    }

    void cover_interface(arena_layout& layout) {
        for (const int field : {tflite::schema::subgraph::inputs, tflite::schema::subgraph::outputs}) {
            const index_list listed{parts_.graph, field};
            for (int i = 0; i < listed.size(); ++i) cover(listed[i], layout);
        }
        for (int t = 0; t < parts_.tensors.size() && is_sound(); ++t) {
            if (!parts_.is_variable(t)) continue;
            require_place(t, parts_.planned_offset(t) >= 0);
            cover(t, layout);
        }
    }

    [[gnu::noinline]] void check_stream(const table& entry, arena_layout& layout) {
        namespace input = tflite::schema::ethos_u;
        const index_list inputs{entry, tflite::schema::operation::inputs};
        const byte_view payload = parts_.data_of(inputs[input::payload]);
        const byte_view constants = parts_.data_of(inputs[input::constants]);
        const contents::located_tensor fast = parts_.locate(inputs[input::fast_scratch], layout);
        const auto bounded = [](i64 bytes) { return static_cast<int>(min(bytes, limits::arena_bytes)); };
        if (parts_.planned_offset(inputs[input::scratch]) != 0)
            return fail("the memory plan must put its scratch memory at the start");
        if ((reinterpret_cast<std::uintptr_t>(payload.data) | reinterpret_cast<std::uintptr_t>(constants.data)) %
                file_alignment !=
            0)
            return fail("the file must start on a multiple of 16 bytes, and so must its commands and weights");

        const stream_verdict verdict = check_payload<Npu>(
            payload, {{constants.size, bounded(layout.planned_bytes), bounded(fast.end - fast.begin)}});
        if (verdict.uses_fast_memory) layout.fast_bytes = max(layout.fast_bytes, fast.end - fast.begin);
        if (!verdict.fault) return;
        if (verdict.offset >= 0) problem << "the command at byte " << verdict.offset << " is refused: ";
        problem << verdict.fault.subject << ' ' << verdict.fault.cause;
    }

    /// A stream has the offsets of the plan built in, so it cannot use a tensor that lies anywhere else.
    void check_stream_operands(const table& entry, const arena_layout& layout) {
        namespace schema = tflite::schema;
        for (const int field : {schema::operation::inputs, schema::operation::outputs}) {
            const index_list listed{entry, field};
            for (int i = field == schema::operation::inputs ? schema::ethos_u::first_tensor : 0; i < listed.size(); ++i)
                require_place(listed[i], parts_.planned_offset(listed[i]) >= 0 && layout.find(listed[i]) == nullptr);
        }
    }

    void check_operators(arena_layout& layout) {
        for_each_operator([&](const table& entry, const tflite::operator_code& code) {
            if (is_stream(code)) check_stream_operands(entry, layout);
            else (check_as<Ops>(entry, code, layout), ...);
        });
    }

    /// Vela's plan leaves out an input that is a scalar, if only the CPU reads it.
    void place_inputs(arena_layout& layout) {
        const index_list inputs{parts_.graph, tflite::schema::subgraph::inputs};
        for (int i = 0; i < inputs.size() && is_sound(); ++i) {
            const contents::located_tensor found = parts_.locate(inputs[i], layout);
            require_place(inputs[i],
                          found.begin >= 0 || layout.place(inputs[i], found.tensor.shape, found.tensor.type));
        }
    }

    template <loadable_operator Op>
    void check_as(const table& entry, const tflite::operator_code& code, arena_layout& layout) {
        if (code.id == id_of<Op>) check_with(check_operator<Op>, entry, code.version, layout);
    }

    /// Neither this nor `check_stream` is inlined, so that the stack never holds both of their large frames.
    [[gnu::noinline]] void check_with(void (*check_op)(cpu_call&, int, arena_layout&), const table& entry, int version,
                                      arena_layout& layout) {
        cpu_call site{parts_, entry, layout};
        check_op(site, version, layout);
        problem = site.problem;
    }

    static constexpr int most_operands = 8 * limits::tensors;

    contents parts_;
    int operands_ = 0;
};

}  // namespace npuq::loader
