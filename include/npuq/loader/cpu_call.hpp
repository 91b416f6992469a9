#pragma once

#include <npuq/loader/file.hpp>
#include <npuq/ops/validate.hpp>

// One operator of a loaded file that runs on the CPU.
//
// npuq's operators read their options, infer their shapes and check their rules on a node of a graph. So this makes a
// graph of one node, whose lists borrow arrays on the stack. It is made anew for each run, so a model keeps nothing of
// it.
namespace npuq::loader {

/// Holds a value whose lists borrow their items, and so must not free them.
template <class T>
union never_destroyed {
    T value;

    never_destroyed() : value{} {}
    never_destroyed(const never_destroyed&) = delete;
    ~never_destroyed() {}  // NOLINT(modernize-use-equals-default): that would delete it
};

class cpu_call {
  public:
    static constexpr int most_operands = 20;

    /// Reads the operator's tensors. In the graph, the inputs come first, and then the outputs.
    cpu_call(contents& parts, const tflite::table& entry, const arena_layout& layout)
        : parts_(parts), entry_(entry), layout_(layout) {
        const index_list inputs{entry, tflite::schema::operation::inputs},
            outputs{entry, tflite::schema::operation::outputs};
        const int count = inputs.size() + outputs.size();
        if (count > most_operands) {
            fail("it has ", count, " operands, above the limit of ", most_operands);
            return;
        }
        for (int i = 0; i < count; ++i) {
            const bool is_input = i < inputs.size();
            indices_[i] = is_input ? inputs[i] : outputs[i - inputs.size()];
            positions_[i] = is_input && indices_[i] == node::absent ? node::absent : i;
            if (positions_[i] != node::absent) read_tensor(i);
        }
        graph_.value.tensors.borrow(tensors_, count);
        node_.value.inputs.borrow(positions_, inputs.size());
        node_.value.outputs.borrow(positions_ + inputs.size(), outputs.size());
    }

    call site() const { return {graph_.value, node_.value}; }

    /// Reads the options and the parameters, and gives the outputs their shapes. False if there is a `problem`.
    template <an_operator Op>
    bool read(Op& op, int version) {
        node& n = node_.value;
        const call c = site();
        if (!problem.empty()) return false;
        tflite::stored_operator stored{entry_, version, graph_.value, n};
        tflite::read(op, stored);
        if constexpr (std::same_as<Op, op::quantize>) read_int32_scalings();
        if (!take(stored.problem)) return false;
        if constexpr (binds_parameters<Op>) {
            constexpr auto data_inputs = static_cast<int>(Op::takes.inputs.high);
            if (c.input_count() > data_inputs && c.has_input(0) && c.output_count() > 0) {
                parameter_reader parameters{c};
                op.bind(parameters);
                if (!take(parameters.problem)) return false;
                n.inputs.erase(data_inputs, c.input_count() - data_inputs);
            }
        }
        n.attributes = decltype(n.attributes)::from(op);
        if (!fits(Op::takes)) return false;
        if constexpr (requires { op.misfit(c); }) {
            if (!take(op.misfit(c))) return false;
            for (int i = 0; i < c.output_count(); ++i) adopt(i, op.output_shape(c, i));
        } else {
            const inferred_shape result = op.infer(c);
            if (take(result.problem)) adopt(0, result.shape);
        }
        return problem.empty();
    }

    /// For loading, after `read`: checks what a run relies on, and gives a place to each output that needs one.
    /// `layout` is the one that the constructor got. An operator that `keeps_order` may have its input as its output.
    void check(std::span<const rule> rules, bool keeps_order, arena_layout& layout) {
        const call c = site();
        for (const int t : c.n.inputs)
            if (t != node::absent) check_input(t);
        for (const int t : c.n.outputs) place_output(t, layout);
        for (const rule& r : rules)
            if (const text seen = problem.empty() ? r.check(c, r.limits) : text{}; !seen.empty())
                fail(r.words(), ", but ", seen);
        for (const int output : c.n.outputs)
            for (const list<int>* side : {&c.n.inputs, &c.n.outputs})
                for (const int other : *side)
                    if (other != node::absent && other != output && overlap(output, other, keeps_order))
                        fail_at(output, "overlaps another of its operands");
    }

    /// The bytes of one of the graph's tensors. Nothing writes to those of a constant.
    std::byte* address_of(int tensor, std::byte* arena) const {
        const tensor_info& t = tensors_[tensor];
        if (t.is_constant) return reinterpret_cast<std::byte*>(const_cast<u8*>(t.data.bytes.data));
        return arena + offsets_[tensor];
    }

    /// Records a fault in words, unless there is one already.
    void fail(const auto&... parts) { take(format(parts...)); }

    text problem;  ///< the first fault, or empty

  private:
    /// Records a fault that may be empty, and returns whether there is none so far.
    bool take(const text& fault) {
        if (problem.empty()) problem = fault;
        return problem.empty();
    }

    void fail_at(int tensor, std::string_view fault) {
        if (!fault.empty()) fail("tensor ", indices_[tensor], ' ', fault);
    }

    void read_tensor(int position) {
        const int index = indices_[position];
        tensor_info& t = tensors_[position];
        fail_at(position, tflite::read_tensor(parts_.tensor(index), parts_.data_of(index), t).view());
        if (t.is_packed) fail_at(position, tflite::misplaced_int4);
        if (!t.is_constant) t.data = {};
        offsets_[position] = parts_.planned_offset(index);
        if (const arena_layout::placed_tensor* own = layout_.find(index)) {
            offsets_[position] = own->offset;
            t.shape = own->shape;
        }
    }

    /// Only QUANTIZE takes notice of the scale of an int32 tensor.
    void read_int32_scalings() {
        for (int t = 0; t < graph_.value.tensors.size(); ++t) {
            if (tensors_[t].type != element_type::int32) continue;
            const tflite::table stored = parts_.tensor(indices_[t]).child(tflite::schema::tensor::quantization);
            fail_at(t, tflite::read_quantization(stored, tensors_[t]).view());
        }
    }

    /// Checks the type, shape and scales of an operand, and makes the axis of its scales count from the start.
    void complete(int tensor) {
        tensor_info& t = tensors_[tensor];
        if (!all_types.contains(t.type)) fail_at(tensor, "has a type that a loaded model cannot compute on");
        fail_at(tensor, shape_fault(t.shape, t.type).view());
        if (problem.empty()) fail_at(tensor, quantization_fault(graph_.value, t).view());
    }

    bool fits(const signature& takes) {
        const call c = site();
        if (!has_arity(c, takes)) {
            fail("it has ", c.input_count(), " inputs and ", c.output_count(), " outputs, or one is left out");
            return false;
        }
        for (const int t : c.n.inputs)
            if (t != node::absent) complete(t);
        if (!takes.types.contains(c.input().type))
            fail("its input must be ", takes.types, ", but it is ", name_of(c.input().type));
        return problem.empty();
    }

    /// Vela drops the RESHAPEs around operators that it leaves on the CPU, so only the size of an output must agree.
    /// Where the file does not state the shape, the room that the plan has for it may be of any size.
    void adopt(int output, const shape& inferred) {
        const int position = node_.value.outputs[output];
        tensor_info& t = tensors_[position];
        if (t.elements() != inferred.elements()) {
            if (t.has_shape || layout_.find(indices_[position]) != nullptr)
                fail_at(position, format("is declared as ", t.shape, " and comes out as ", inferred).view());
            offsets_[position] = -1;
        }
        t.shape = inferred;
        complete(position);
    }

    void place_output(int tensor, arena_layout& layout) {
        const tensor_info& t = tensors_[tensor];
        if (t.is_constant || t.is_state) fail_at(tensor, "is an output, and a constant or a variable");
        if (offsets_[tensor] >= 0 || !problem.empty()) return;
        if (layout.place(indices_[tensor], t.shape, t.type)) offsets_[tensor] = layout.placed.back().offset;
        else fail("the memory plan leaves out more than ", arena_layout::most_placed, " tensors");
    }

    void check_input(int tensor) {
        const tensor_info& t = tensors_[tensor];
        if (!t.is_constant && offsets_[tensor] < 0) fail_at(tensor, "has no place in the memory plan");
        if (reinterpret_cast<std::uintptr_t>(t.data.bytes.data) % to_size(bytes_of(t.type)) != 0)
            fail_at(tensor, "is not aligned to its elements");
    }

    bool overlap(int a, int b, bool may_coincide) const {
        if (!problem.empty() || tensors_[b].is_constant || (may_coincide && offsets_[a] == offsets_[b])) return false;
        return offsets_[a] < offsets_[b] + tensors_[b].bytes() && offsets_[b] < offsets_[a] + tensors_[a].bytes();
    }

    contents& parts_;
    tflite::table entry_;
    const arena_layout& layout_;

    // These have an entry for each operand.
    tensor_info tensors_[most_operands];
    int indices_[most_operands];    ///< in the file
    int positions_[most_operands];  ///< in `tensors_`, or absent: the node's inputs and outputs
    i64 offsets_[most_operands];    ///< in the arena; negative for a tensor that has no place there

    never_destroyed<graph> graph_;
    never_destroyed<node> node_;
};

}  // namespace npuq::loader
