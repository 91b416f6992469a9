#pragma once

#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/backends/ethosu/npus.hpp>
#include <npuq/compiler/driver.hpp>
#include <npuq/readers/tflite/schema.hpp>

// A file in Vela's form has an `ethos-u` operator for each command stream, the CPU's operators as they were, and a
// memory plan that gives each tensor an offset in one scratch memory. The streams have those offsets built in. So this
// driver keeps the file's order and its plan, and runs no pass that would change them.
namespace npuq {

namespace op {

/// To npuq, a stream from Vela is a step of the CPU, which calls the driver. Its last input is the scratch memory.
constexpr void lower(const precompiled& op, const call& c, const kernels::lowering& to) {
    const address scratch = to.inputs.back().at;
    to.add_step(plan::npu_call{{c.input(0).bytes(), c.input(1).bytes(), op.arena_bytes, op.fast_bytes}, !op.from_npuq},
                {to.input(0).at, to.input(1).at, scratch, to.plan.scratch(op.fast_bytes), scratch});
}

}  // namespace op

namespace vela {

constexpr bool is_compiled(const graph& g) {
    for (const node& n : g.nodes)
        if (n.is<op::precompiled>()) return true;
    return false;
}

/// `Driver` is a compiler::driver.
template <class Driver>
class importer {
  public:
    constexpr explicit importer(Driver& driver) : driver_(driver), g_(driver.g) {}

    /// Afterwards every node is the CPU's, since what Vela left there stays there.
    constexpr void check() {
        take_memory_plan();
        if (!driver_.found.empty()) return;
        give_each_value_a_tensor();
        const list<int> declared_elements = forget_shapes();
        driver_.validate();
        if (!driver_.found.empty()) return;
        for (int t = 0; t < declared_elements.size(); ++t)
            if (declared_elements[t] > 0 && declared_elements[t] != g_.tensors[t].elements())
                fail(name_tensor(g_, t), " has ", declared_elements[t], " elements, and comes out as ",
                     g_.tensors[t].shape);
        driver_.partition();
        for (node& n : g_.nodes) {
            if (n.is<op::precompiled>() && driver_.backends.preferred == 0)
                driver_.found.add({"needs_npu", format("a stream from Vela must run on an NPU"),
                                   format("the target is the CPU"), n.index, n.name});
            if (!n.is<op::precompiled>()) ++driver_.cpu_operators;
            n.backend = 0;
        }
    }

    constexpr compiler::scheduled_program compile() {
        check();
        if (!driver_.found.empty()) return {driver_.found};
        driver_.legalize();
        offsets_.resize(g_.tensors.size(), unplanned);
        copy_into_scratch_memory();
        plan::builder plan = driver_.make_builder();
        place_tensors(plan);
        return driver_.lower_and_schedule(plan);
    }

  private:
    static constexpr int unplanned = -1;
    /// Of a stream, once the scratch memories are taken out.
    static constexpr int first_tensor_input = 2;

    constexpr void fail(const auto&... parts) {
        if (driver_.found.empty())
            driver_.found.add({"vela_plan", format("Vela's memory plan must fit the model"), format(parts...)});
    }

    /// Reads the offsets, and takes the plan and the two scratch memories out of each stream's inputs.
    constexpr void take_memory_plan() {
        namespace input = tflite::schema::ethos_u;
        for (node& n : g_.nodes) {
            if (!n.is<op::precompiled>() || !driver_.found.empty()) continue;
            if (offsets_.empty()) read_offsets(g_.bytes(g_.tensors[n.inputs.back()].data));
            const call c{g_, n};
            auto stream = c.as<op::precompiled>();
            stream.arena_offset = offsets_[n.inputs[input::scratch]];
            stream.arena_bytes = clamp(c.input(input::scratch).elements(), 0, limits::tensor_bytes);
            // The place of the fast memory in the plan means nothing: Vela lays it over the rest, for the driver to
            // replace.
            if (ethosu::payload::uses_fast_memory(g_.bytes(c.input(input::payload).data)))
                stream.fast_bytes = clamp(c.input(input::fast_scratch).elements(), 0, limits::tensor_bytes);
            n.attributes = decltype(n.attributes)::from(stream);
            n.inputs.erase(n.inputs.size() - 1);
            n.inputs.erase(input::scratch, input::first_tensor - input::scratch);

            if (!c.input(input::payload).is_constant || !c.input(input::constants).is_constant)
                fail("the commands and weights of operator ", n.index, " are not constant");
            if (stream.arena_offset < 0) fail("the scratch memory has no place");
            for (const list<int>* side : {&n.inputs, &n.outputs})
                for (int i = side == &n.inputs ? first_tensor_input : 0; i < side->size(); ++i)
                    if (offsets_[(*side)[i]] < 0) fail(name_tensor(g_, (*side)[i]), " has no place");
        }
    }

    constexpr void read_offsets(byte_view plan) {
        offsets_.resize(g_.tensors.size(), unplanned);
        for (int t = 0; t < min(plan.size / 4, offsets_.size()); ++t) {
            const int offset = offsets_[t] = plan.element<i32>(t);
            if (offset > limits::tensor_bytes || (offset > 0 && offset % bytes_of(g_.tensors[t].type) != 0))
                fail("it puts ", name_tensor(g_, t), " at ", offset);
        }
        for (const node& n : g_.nodes) {
            // A resource variable is known by its handle, whose offset is not that of its value.
            if (n.is<op::read_variable>() || n.is<op::assign_variable>())
                for (const int t : n.inputs)
                    if (t != node::absent && g_.tensors[t].is_state) offsets_[t] = unplanned;
            for (const int t : n.outputs)
                if (offsets_[t] >= 0) g_.tensors[t].is_state = false;
        }
    }

    /// A second tensor at the same offset.
    constexpr int twin_of(int tensor) {
        offsets_.add(offsets_[tensor]);
        return g_.tensors.add(g_.tensors[tensor]);
    }

    /// Several streams may each write a part of one tensor, but in a graph each tensor has one source.
    constexpr void give_each_value_a_tensor() {
        list<int> newest(g_.tensors.size(), node::absent);
        for (const int t : g_.inputs) newest[t] = t;
        const auto read_newest = [&](list<int>& tensors) {
            for (int& t : tensors)
                if (t != node::absent && newest[t] != node::absent) t = newest[t];
        };
        for (node& n : g_.nodes) {
            read_newest(n.inputs);
            for (int& t : n.outputs) {
                int& value = newest[t];
                t = value = value != node::absent && offsets_[t] >= 0 ? twin_of(t) : t;
            }
        }
        read_newest(g_.outputs);
    }

    /// Vela drops the RESHAPEs around operators that it leaves on the CPU, so only the sizes of their outputs hold.
    /// Returns those, by tensor.
    constexpr list<int> forget_shapes() {
        list<int> elements(g_.tensors.size());
        for (const node& n : g_.nodes)
            for (const int t : n.outputs)
                if (!n.is<op::reshape>() && offsets_[t] >= 0 && std::exchange(g_.tensors[t].has_shape, false))
                    elements[t] = g_.tensors[t].elements();
        return elements;
    }

    /// Other models may use the scratch memory between runs. So state, constants, and inputs that must stay as they
    /// are live outside it, and are copied in. State is copied back at the end.
    constexpr void copy_into_scratch_memory() {
        list<int> inside(g_.tensors.size(), node::absent);
        list<node> nodes, last;
        const auto copy_in = [&](int t, int index) {
            const int twin = twin_of(t);
            g_.tensors[twin].is_state = g_.tensors[twin].is_constant = false;
            nodes.add(node::of(integer::copy{}, {t}, {twin}, index));
            return twin;
        };
        const int first_index = g_.nodes[0].index, last_index = g_.nodes.back().index;
        const bool keeps_inputs = driver_.chosen.keep_inputs || driver_.chosen.caller_inputs;
        for (int t = 0; t < inside.size(); ++t) {
            if (offsets_[t] < 0 || !(g_.tensors[t].is_state || (keeps_inputs && g_.inputs.contains(t)))) continue;
            inside[t] = copy_in(t, first_index);
            offsets_[t] = unplanned;
            if (g_.tensors[t].is_state) last.add(node::of(integer::copy{}, {inside[t]}, {t}, last_index));
        }
        for (node& n : g_.nodes) {
            for (int i = 0; i < n.inputs.size(); ++i) {
                int& t = n.inputs[i];
                if (t != node::absent && inside[t] != node::absent) t = inside[t];
                else if (n.is<op::precompiled>() && i >= first_tensor_input && g_.tensors[t].is_constant)
                    t = copy_in(t, n.index);
            }
            if (n.is<op::precompiled>()) n.inputs.add(scratch_memory_of(call{g_, n}.as<op::precompiled>()));
            nodes.add(std::move(n));
        }
        nodes.append(last);
        g_.nodes = std::move(nodes);
    }

    constexpr int scratch_memory_of(const op::precompiled& stream) {
        tensor_info bytes;
        bytes.type = element_type::uint8;
        bytes.shape = {stream.arena_bytes};
        offsets_.add(stream.arena_offset);
        return g_.tensors.add(bytes);
    }

    /// The scratch memory is one buffer. No tensor may be a view of a part of it, which a stream could overwrite.
    constexpr void place_tensors(plan::builder& plan) const {
        const address scratch = plan.add_buffer(plan::region::arena, 0);
        const auto place = [&](int t) {
            if (t == node::absent || plan.is_placed(t) || g_.tensors[t].is_constant) return;
            if (offsets_[t] < 0) return void(plan.operand_of(t));
            plan.place_at(t, scratch + offsets_[t]);
            int& bytes = plan.result.buffers[scratch.buffer].bytes;
            bytes = max(bytes, offsets_[t] + g_.tensors[t].bytes());
        };
        for (const int t : g_.inputs) place(t);
        for (const node& n : g_.nodes)
            for (const list<int>* side : {&n.inputs, &n.outputs})
                for (const int t : *side) place(t);
    }

    Driver& driver_;
    graph& g_;
    list<int> offsets_;  ///< for each tensor
};

}  // namespace vela
}  // namespace npuq
