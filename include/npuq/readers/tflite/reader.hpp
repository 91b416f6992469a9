#pragma once

#include <npuq/ir/violation.hpp>
#include <npuq/readers/tflite/options.hpp>
#include <npuq/readers/tflite/sections.hpp>
#include <npuq/readers/tflite/tensors.hpp>

#include <array>

namespace npuq::tflite {

struct operator_code {
    int builtin = 0;
    byte_view custom_name;
    int version = 1;
    u32 id = 0;

    static constexpr operator_code read(const table& entry) {
        // Codes below 127 may be in either field, depending on the converter's age.
        operator_code code{
            max(int{entry.get<i8>(schema::operator_code::small_code)}, entry.get<i32>(schema::operator_code::code)),
            entry.vector(schema::operator_code::custom_name), entry.get<i32>(schema::operator_code::version, 1)};
        code.id = id_from(code.name().view());
        return code;
    }

    constexpr text name() const {
        if (builtin == schema::custom_operator) return format(custom_name);
        return builtin >= 0 && builtin < std::ssize(schema::operator_names) ? format(schema::operator_names[builtin])
                                                                            : format("builtin ", builtin);
    }
};

/// The ids of the operators that a file uses, so that a static model instantiates the compiler for those alone.
constexpr list<u32> operators_in(byte_view bytes) {
    flatbuffer file{bytes};
    const table_vector codes = table{file, file.follow(0)}.tables(schema::model::operator_codes);
    list<u32> ids;
    for (int i = 0; i < min(codes.size(), limits::operators); ++i) ids.add(operator_code::read(codes[i]).id);
    return ids;
}

/// Turns the first subgraph of a file into a graph, which points into the file's bytes. Each resource variable
/// becomes a state tensor, whose first value comes from the subgraph that CALL_ONCE names.
template <class Operators>
class reader {
  public:
    constexpr reader(byte_view bytes, violations& found) : file_{bytes}, found_(found) {}

    constexpr graph read() {
        if (file_.bytes.size < 8 || !file_.bytes.slice(4, 4).spells("TFL3")) {
            fail("the file is not a TFLite model: it lacks the identifier TFL3");
            return {};
        }
        read_model({file_, file_.follow(0)});
        // What was read from a damaged file means nothing, so this is the only message.
        if (file_.damaged)
            found_ = {{"file", format("the file is cut short or damaged: it refers to data past its end")}};
        return std::move(g_);
    }

  private:
    /// The tensors of one subgraph among those of the graph.
    struct scope {
        int first = 0, count = 0;
    };

    struct variable {
        byte_view container, name;
        int state = 0;
    };

    struct first_value {
        int constant = 0, state = 0;
    };

    /// Only the first fault of the file itself is reported.
    constexpr void fail(const auto&... parts) {
        if (found_.empty()) found_.add({"file", format(parts...)});
    }

    constexpr bool within(int count, int limit, std::string_view what) {
        if (count > limit) fail("the model has ", count, ' ', what, ", above the limit of ", limit);
        return count <= limit;
    }

    constexpr void read_model(const table& model) {
        if (const u32 version = model.get<u32>(schema::model::version); version != schema::version)
            return fail("the file has schema version ", version, ", and npuq reads version 3");
        const table_vector codes = model.tables(schema::model::operator_codes);
        subgraphs_ = model.tables(schema::model::subgraphs);
        buffers_ = model.tables(schema::model::buffers);
        if (subgraphs_.size() == 0) return fail("the model has no subgraph");
        if (!within(codes.size(), limits::operators, "operator codes")) return;
        for (int i = 0; i < codes.size(); ++i) codes_.add(operator_code::read(codes[i]));

        const table main = subgraphs_[0];
        const scope tensors = read_tensors(main);
        g_.inputs = indices(main, schema::subgraph::inputs, tensors);
        g_.outputs = indices(main, schema::subgraph::outputs, tensors);
        if (g_.outputs.empty()) fail("the model has no output");
        if (!found_.empty()) return;

        read_names(model);
        read_operators(main, tensors);
        for (const node& n : g_.nodes) shape_variable(n);
        if (has_halves_) check_halves();
        attach_memory_plan(model);
        for (const first_value& first : first_values_) set_first_value(first);
    }

    constexpr scope read_tensors(const table& subgraph) {
        const table_vector entries = subgraph.tables(schema::subgraph::tensors);
        const int first = g_.tensors.size();
        if (!within(entries.size(), limits::tensors - first, "tensors")) return {};
        g_.tensors.resize(first + entries.size());
        for (int i = 0; i < entries.size() && found_.empty(); ++i) {
            const table entry = entries[i];
            const text fault =
                read_tensor(entry, buffer(entry.get<u32>(schema::tensor::buffer)), g_.tensors[first + i]);
            if (!fault.empty()) fail(name_tensor(g_, first + i), ' ', fault);
            has_halves_ = has_halves_ || g_.tensors[first + i].type == element_type::float16;
        }
        return {first, entries.size()};
    }

    constexpr byte_view buffer(u32 index) {
        if (index > 0 && index >= static_cast<u32>(buffers_.size())) fail("the file has no buffer ", index);
        return buffer_at(file_, buffers_, index);
    }

    constexpr list<int> indices(const table& owner, int field, scope tensors, bool may_be_absent = false) {
        const byte_view stored = owner.vector(field, 4);
        list<int> result;
        constexpr int most_operands = 8 * limits::tensors;
        references_ = min(references_, 2 * most_operands) + min(stored.size / 4, 2 * most_operands);
        if (!within(references_, most_operands, "operands")) return result;
        for (int i = 0; i < stored.size / 4; ++i) {
            const int index = stored.element<i32>(i);
            if (index >= 0 && index < tensors.count) result.add(tensors.first + index);
            else if (index == node::absent && may_be_absent) result.add(index);
            else fail("the file refers to tensor ", index, " and has ", tensors.count);
        }
        return result;
    }

    constexpr void read_operators(const table& subgraph, scope tensors) {
        const table_vector entries = subgraph.tables(schema::subgraph::operators);
        if (!within(entries.size(), limits::operators, "operators")) return;
        g_.nodes.reserve(g_.nodes.size() + entries.size());
        for (int i = 0; i < entries.size() && !file_.damaged; ++i) {
            const table entry = entries[i];
            const u32 code = entry.get<u32>(schema::operation::code_index);
            if (code >= static_cast<u32>(codes_.size())) return fail("the file has no operator code ", code);
            node n;
            n.index = i;
            n.inputs = indices(entry, schema::operation::inputs, tensors, true);
            n.outputs = indices(entry, schema::operation::outputs, tensors);
            read_operator(entry, codes_[static_cast<int>(code)], std::move(n));
        }
    }

    constexpr void read_operator(const table& entry, const operator_code& code, node n) {
        if (code.builtin == schema::call_once)
            return read_initializer(entry.child(schema::operation::options).get<i32>(0));
        if (code.builtin == schema::var_handle) return read_handle(entry.child(schema::operation::options), n);
        for (int& t : n.inputs)
            if (t != node::absent && t < state_of_.size() && state_of_[t] != node::absent) t = state_of_[t];
        stored_operator stored{entry, code.version, g_, n};
        const bool known = with_operator(Operators{}, code.id, {}, [&]<class Op>(Op) {
            Op op{};
            if constexpr (requires { tflite::read(op, stored); }) tflite::read(op, stored);
            else if constexpr (requires { op.read(stored); }) op.read(stored);
            else if (stored.custom_options().size > 0)
                stored.fail("it has options, and the operator has no `read` for them");
            n.id = id_of<Op>;
            n.name = Op::name;
            n.attributes = decltype(n.attributes)::from(op);
        });
        if (!known && !unknown_.contains(code.id)) {
            unknown_.add(code.id);
            found_.add(
                {.rule = "known_operator",
                 .requirement = format("operator ", n.index, " is ", code.name(), ", which npuq does not support"),
                 .way_out = "replace the layer with operators that the manual lists, or add your own with "
                            "npuq::with_operators"});
        }
        if (!stored.problem.empty())
            found_.add({"options", stored.problem, {}, n.index, n.name, false, change_the_model});
        g_.nodes.add(std::move(n));
    }

    /// Handles with the same container and name stand for the same variable, in every subgraph.
    constexpr void read_handle(const table& options, const node& n) {
        if (n.outputs.size() != 1) return fail("operator ", n.index, " (VAR_HANDLE) needs one output");
        variable named{options.vector(0), options.vector(1), n.outputs[0]};
        for (const variable& known : variables_)
            if (known.container == named.container && known.name == named.name) named.state = known.state;
        if (named.state == n.outputs[0]) {
            variables_.add(named);
            g_.tensors[named.state] = {};
            g_.tensors[named.state].name = named.name;
            g_.tensors[named.state].is_state = true;
        }
        state_of_.resize(g_.tensors.size(), node::absent);
        state_of_[n.outputs[0]] = named.state;
    }

    /// A variable has the type and shape of the first value that is assigned to it or read from it.
    constexpr void shape_variable(const node& n) {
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

    constexpr void read_initializer(int index) {
        if (index < 1 || index >= subgraphs_.size() || std::exchange(initialized_, true))
            return fail("CALL_ONCE names subgraph ", index, ", or comes twice");
        const int first = g_.nodes.size();
        const scope tensors = read_tensors(subgraphs_[index]);
        if (found_.empty()) read_operators(subgraphs_[index], tensors);
        for (int i = first; i < g_.nodes.size() && found_.empty(); ++i) {
            const node& n = g_.nodes[i];
            const call c{g_, n};
            if (n.is<op::precompiled>())
                return fail(
                    "Vela has put an NPU operator in the subgraph of CALL_ONCE, where npuq runs none: compile the "
                    "original model instead");
            if (!n.is<op::assign_variable>() || !c.has_input(0) || !c.has_input(1) || !c.input().is_constant ||
                !c.input(1).is_state)
                return fail("the subgraph of CALL_ONCE may only assign constants to variables");
            first_values_.add({.constant = n.inputs[0], .state = n.inputs[1]});
        }
        g_.nodes.resize(first);
    }

    constexpr void set_first_value(const first_value& first) {
        const tensor_info& value = g_.tensors[first.constant];
        tensor_info& state = g_.tensors[first.state];
        if (state.type == element_type::unknown) return;  // the model never uses the variable
        if (value.type != state.type || value.elements() != state.elements())
            return fail("the first value of a variable must be ", state, ", but it is ", value);
        state.data = value.data;
        const std::optional<scaling_change> change = change_between(value, state);
        if (!change || !is_valid_scale(state.scale()) || (value.scale() != 0 && !is_valid_scale(value.scale()))) return;
        list<i64> changed(value.elements());
        for (int i = 0; i < changed.size(); ++i) changed[i] = (*change)(g_.integer(value, i));
        state.data = g_.keep(changed, bytes_of(state.type));
    }

    /// No kernel takes float16, so a tensor of that type must be a constant that only DEQUANTIZE reads.
    constexpr void check_halves() {
        list<int> others = g_.readers();
        for (const node& n : g_.nodes)
            if (n.is<op::dequantize>() && !n.inputs.empty() && n.inputs[0] != node::absent) --others[n.inputs[0]];
        for (int t = 0; t < others.size(); ++t)
            if (g_.tensors[t].type == element_type::float16 && (others[t] > 0 || !g_.tensors[t].is_constant))
                fail(name_tensor(g_, t), " is float16, so it must be a constant that only DEQUANTIZE reads");
    }

    /// The names that users know inputs and outputs by are in the signature, if there is one.
    constexpr void read_names(const table& model) {
        const table_vector signatures = model.tables(schema::model::signatures);
        if (signatures.size() == 0 || signatures[0].get<u32>(schema::signature::subgraph) != 0) return;
        for (const int side : {schema::signature::inputs, schema::signature::outputs}) {
            const table_vector entries = signatures[0].tables(side);
            for (int i = 0; i < min(entries.size(), limits::tensors); ++i)
                if (const u32 t = entries[i].get<u32>(schema::tensor_map::tensor);
                    t < static_cast<u32>(g_.tensors.size()))
                    g_.tensors[static_cast<int>(t)].alias = entries[i].vector(schema::tensor_map::name);
        }
    }

    /// Vela's streams hold the offsets of their tensors, so each gets the file's memory plan as its last input.
    constexpr void attach_memory_plan(const table& model) {
        int plan = node::absent;
        for (node& n : g_.nodes) {
            if (!n.is<op::precompiled>()) continue;
            if (plan == node::absent) {
                plan = g_.tensors.add({});
                g_.tensors[plan].is_constant = true;
                g_.tensors[plan].data.bytes = memory_plan(file_, model);
            }
            n.inputs.add(plan);
            n.attributes = decltype(n.attributes)::from(op::precompiled{.from_npuq = written_by_npuq(model)});
        }
    }

    flatbuffer file_;
    violations& found_;
    table_vector subgraphs_{file_, 0, 0}, buffers_{file_, 0, 0};
    list<operator_code> codes_;
    list<u32> unknown_;
    list<variable> variables_;
    list<first_value> first_values_;
    list<int> state_of_;  ///< for each tensor that is a handle
    bool initialized_ = false;
    bool has_halves_ = false;  ///< some tensor is float16
    int references_ = 0;
    graph g_;
};

}  // namespace npuq::tflite
