#pragma once

#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/compiler/driver.hpp>
#include <npuq/vela/import.hpp>
#include <npuq/vela/interpreter.hpp>

// Compiles a model for a file in Vela's form. There, an interpreter runs the CPU's operators as they are in the source
// file. It makes no copies and takes no views, so every tensor that it reads or writes is whole and has a place of its
// own.
namespace npuq::vela {

/// Stands for an operator that the interpreter runs. No pass knows it, so none changes it.
struct interpreted_operator {
    static constexpr std::string_view name = "interpreted";
    static constexpr signature takes{.inputs = {0, many}, .types = all_types, .outputs = {0, many}};

    static constexpr inferred infer(const call& /*c*/) { return format("only npuq itself adds this operator"); }
};

/// Its step is never run. The step's operands are the node's inputs, which are not constant, and then its outputs.
constexpr void lower(const interpreted_operator& op, const call& /*c*/, const kernels::lowering& to) {
    to.add_step(op, to.addresses());
}

/// `Driver` is a compiler::driver whose operators include `interpreted_operator`.
template <class Driver>
class exporter {
  public:
    constexpr explicit exporter(Driver& driver) : driver_(driver), g_(driver.g) {}

    /// The program has no outputs for those of the graph that are constant, since the file holds those itself.
    /// The interpreter knows only operators that come `from_tflite`.
    constexpr compiler::scheduled_program compile(bool from_tflite = true) {
        refuse_if(driver_.backends.preferred == 0, "must have an NPU target, but the target is the CPU");
        refuse_if(is_compiled(g_), "must be made from the original model, but this one is compiled already");
        refuse_if(driver_.chosen.caller_inputs,
                  "must have its inputs in the arena, so leave out the option for the caller's inputs");
        refuse_if(driver_.chosen.integer_edges,
                  "must keep the types of its inputs and outputs, so leave out the option for integer edges");
        refuse_if(passes::has_state(g_),
                  "cannot keep state, and this model has variables or an LSTM: compile it with npuq::model instead");
        driver_.check();
        for (const node& n : g_.nodes)
            refuse_if(!called_by(n).empty(),
                      "cannot hold a WHILE or an IF: compile the model with npuq::model instead");
        refuse_if(!from_tflite && compiler::count_cpu_operators(g_) > 0,
                  "cannot hold TOSA operators that run on the CPU: compile the model with npuq::model instead");
        if (driver_.found.empty()) leave_to_interpreter();
        if (!driver_.found.empty()) return {driver_.found};

        driver_.run_source_passes();
        driver_.run_integer_passes();
        passes::take_turns(g_);
        const list<int> all_outputs = std::exchange(g_.outputs, {});
        for (const int t : all_outputs)
            if (!g_.tensors[t].is_constant) g_.outputs.add(t);
        plan::builder plan = driver_.make_builder();
        place_shared_tensors(plan);
        compiler::scheduled_program result = driver_.lower_and_schedule(plan);
        g_.outputs = all_outputs;
        return result;
    }

  private:
    constexpr void refuse_if(bool breaks, std::string_view requirement) {
        if (breaks && driver_.found.empty())
            driver_.found.add({"vela_form", format("a file in Vela's form ", requirement)});
    }

    constexpr void leave_to_interpreter() {
        for (node& n : g_.nodes) {
            if (n.backend != 0) continue;
            visit(builtin_operators{}, n, [&](const auto& op) { check_interpreter(op, {g_, n}, driver_.found); });
            list<int> computed;
            for (const int t : n.inputs)
                if (t != node::absent && !g_.tensors[t].is_constant) computed.add(t);
            refuse_if(computed.size() + n.outputs.size() > plan::step::most_operands,
                      "must have at most 16 operands for an operator on the CPU, but one has more");
            n = node::of(interpreted_operator{}, std::move(computed), n.outputs, n.index);
        }
    }

    /// Those that the interpreter sees.
    constexpr void place_shared_tensors(plan::builder& plan) const {
        list<int> shared = g_.outputs;
        for (const node& n : g_.nodes) {
            if (n.backend != 0) continue;
            shared.append(n.inputs);
            shared.append(n.outputs);
        }
        for (const int t : shared) plan.operand_of(t);
    }

    Driver& driver_;
    graph& g_;
};

}  // namespace npuq::vela
