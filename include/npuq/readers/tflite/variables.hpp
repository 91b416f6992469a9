#pragma once

#include <npuq/ops/variables.hpp>

namespace npuq::tflite {

/// Turns the resource variables of a file into state tensors. A file names a variable by a handle, which is a tensor.
/// Handles with the same container and name stand for the same variable, in every subgraph.
class variables {
  public:
    constexpr explicit variables(graph& g) : g_(g) {}

    /// The first handle of a variable becomes its state tensor.
    constexpr void add_handle(int handle, byte_view container, byte_view name) {
        for (const variable& known : all_)
            if (known.container == container && known.name == name) return add_alias(handle, known.state);
        all_.add({container, name, handle});
        g_.tensors[handle] = {};
        g_.tensors[handle].name = name;
        g_.tensors[handle].is_state = true;
        add_alias(handle, handle);
    }

    constexpr void add_alias(int handle, int state) {
        state_of_.resize(g_.tensors.size(), node::absent);
        state_of_[handle] = state;
    }

    constexpr bool is_handle(int tensor) const {
        return tensor != node::absent && tensor < state_of_.size() && state_of_[tensor] != node::absent;
    }

    constexpr void replace_handles(list<int>& tensors) const {
        for (int& t : tensors)
            if (is_handle(t)) t = state_of_[t];
    }

    /// A variable has the type and shape of the first value that is assigned to it or read from it.
    constexpr void take_shape_from(const node& n) {
        const bool assigns = n.is<op::assign_variable>();
        if ((!assigns && !n.is<op::read_variable>()) || n.inputs.size() + n.outputs.size() != 2 || n.inputs.empty() ||
            n.inputs.contains(node::absent))
            return;
        tensor_info& state = g_.tensors[n.inputs.back()];
        const tensor_info& value = g_.tensors[n.outputs.empty() ? n.inputs[0] : n.outputs[0]];
        if (state.is_state && state.type == element_type::unknown) {
            state.type = value.type;
            state.shape = value.shape;
            state.quant = value.quant;
        }
    }

    /// Call it once the variable has its shape. Returns why the constant does not fit, if so.
    constexpr text set_first_value(int state_tensor, int constant) {
        const tensor_info& value = g_.tensors[constant];
        tensor_info& state = g_.tensors[state_tensor];
        if (state.type == element_type::unknown) return {};  // the model never uses the variable
        if (value.type != state.type || value.elements() != state.elements())
            return format("the first value of a variable must be ", state, ", but it is ", value);
        state.data = value.data;
        const std::optional<scaling_change> change = change_between(value, state);
        if (!change || !is_valid_scale(state.scale()) || (value.scale() != 0 && !is_valid_scale(value.scale())))
            return {};
        list<i64> changed(value.elements());
        for (int i = 0; i < changed.size(); ++i) changed[i] = (*change)(g_.integer(value, i));
        state.data = g_.keep(changed, bytes_of(state.type));
        return {};
    }

  private:
    struct variable {
        byte_view container, name;
        int state = 0;
    };

    graph& g_;
    list<variable> all_;
    list<int> state_of_;  ///< for each tensor that is a handle
};

}  // namespace npuq::tflite
