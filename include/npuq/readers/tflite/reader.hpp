#pragma once

#include <npuq/ir/violation.hpp>
#include <npuq/ops/arguments.hpp>
#include <npuq/readers/tflite/options.hpp>
#include <npuq/readers/tflite/sections.hpp>
#include <npuq/readers/tflite/tensors.hpp>
#include <npuq/readers/tflite/variables.hpp>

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

    /// Whether its second input is weights, which may be int4.
    constexpr bool has_weights() const {
        return id == id_of<op::conv_2d> || id == id_of<op::depthwise_conv_2d> || id == id_of<op::fully_connected> ||
               id == id_of<op::transpose_conv>;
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

/// In a lambda, Clang 19 cannot evaluate the default of a member that names another member.
template <class Op>
inline constexpr Op with_defaults{};

/// Turns a file into a graph, which points into the file's bytes. The file's first subgraph is the main one, and each
/// WHILE and IF gets its own copies of those that it calls. The subgraph that CALL_ONCE names gives the variables their
/// first values.
template <class Operators>
class reader {
  public:
    constexpr reader(byte_view bytes, violations& found) : file_{bytes}, found_(found) {}

    constexpr graph read() {
        if (file_.bytes.size < 8 || !file_.bytes.slice(4, 4).spells("TFL3")) {
            fail("the file is not a TFLite model: it lacks the identifier TFL3, and that of TOSA too");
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
        read_operators(main, tensors, number_operators(main));
        if (!found_.empty()) {
            locate_in_subgraphs(g_, found_);
            return g_.subgraphs.clear();  // some may be read only in part
        }
        for_each_node(g_, [&](const node& n) {
            variables_.take_shape_from(n);
            if (n.is<op::precompiled>() && !g_.subgraphs.empty())
                fail(
                    "Vela has compiled a model with a WHILE or an IF, which npuq runs only from the original: compile "
                    "that instead");
        });
        if (has_halves_) for_each_graph(g_, [&](graph& /*entered*/) { check_halves(); });
        attach_memory_plan(model);
        for (const first_value& first : first_values_)
            if (const text fault = variables_.set_first_value(first.state, first.constant); !fault.empty()) fail(fault);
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

    /// `user` is the operator whose inputs these are, if they are.
    constexpr list<int> indices(const table& owner, int field, scope tensors, const operator_code* user = nullptr) {
        const byte_view stored = owner.vector(field, 4);
        list<int> result;
        constexpr int most_operands = 8 * limits::tensors;
        references_ = min(references_, 2 * most_operands) + min(stored.size / 4, 2 * most_operands);
        if (!within(references_, most_operands, "operands")) return result;
        for (int i = 0; i < stored.size / 4; ++i) {
            const int index = stored.element<i32>(i);
            const bool exists = index >= 0 && index < tensors.count;
            if (exists && g_.tensors[tensors.first + index].is_packed &&
                (i != 1 || user == nullptr || !user->has_weights()))
                fail(name_tensor(g_, tensors.first + index), ' ', misplaced_int4);
            else if (exists) result.add(tensors.first + index);
            else if (index == node::absent && user != nullptr) result.add(index);
            else fail("the file refers to tensor ", index, " and has ", tensors.count);
        }
        return result;
    }

    /// Returns the indices of the operators of a subgraph, which follow those of all that were read before.
    constexpr interval number_operators(const table& subgraph) {
        const i64 first = operators_;
        operators_ += min(subgraph.tables(schema::subgraph::operators).size(), limits::file_bytes);
        within(static_cast<int>(min(operators_, limits::file_bytes)), limits::operators, "operators");
        return {first, operators_ - 1};
    }

    constexpr void read_operators(const table& subgraph, scope tensors, interval numbers) {
        const table_vector entries = subgraph.tables(schema::subgraph::operators);
        if (numbers.high >= limits::operators) return;
        g_.nodes.reserve(g_.nodes.size() + entries.size());
        for (int i = 0; i < entries.size() && !file_.damaged; ++i) {
            const table entry = entries[i];
            const u32 code = entry.get<u32>(schema::operation::code_index);
            if (code >= static_cast<u32>(codes_.size())) return fail("the file has no operator code ", code);
            node n;
            n.index = static_cast<int>(numbers.low) + i;
            const operator_code& kind = codes_[static_cast<int>(code)];
            n.inputs = indices(entry, schema::operation::inputs, tensors, &kind);
            n.outputs = indices(entry, schema::operation::outputs, tensors);
            if (kind.builtin == schema::quantize) read_int32_scaling(subgraph, tensors, n);
            read_operator(entry, kind, tensors, std::move(n));
        }
    }

    /// Only QUANTIZE takes notice of the scale of an int32 tensor, so only its operands get theirs.
    constexpr void read_int32_scaling(const table& subgraph, scope tensors, const node& n) {
        for (const list<int>* side : {&n.inputs, &n.outputs}) {
            const int t = side->empty() ? node::absent : (*side)[0];
            if (t == node::absent || g_.tensors[t].type != element_type::int32) continue;
            const table entry = subgraph.tables(schema::subgraph::tensors)[t - tensors.first];
            const text fault = read_quantization(entry.child(schema::tensor::quantization), g_.tensors[t]);
            if (!fault.empty()) fail(name_tensor(g_, t), ' ', fault);
        }
    }

    constexpr void read_operator(const table& entry, const operator_code& code, scope tensors, node n) {
        if (code.builtin == schema::call_once)
            return read_initializer(entry.child(schema::operation::options).get<i32>(0));
        if (code.builtin == schema::var_handle) return read_handle(entry.child(schema::operation::options), n);
        variables_.replace_handles(n.inputs);
        stored_operator stored{entry, code.version, g_, n, tensors.first};
        const bool known = with_operator(Operators{}, code.id, {}, [&]<class Op>(Op) {
            Op op = with_defaults<Op>;
            if constexpr (requires { tflite::read(op, stored); }) tflite::read(op, stored);
            else if constexpr (requires { op.read(stored); }) op.read(stored);
            else if (stored.custom_options().size > 0)
                stored.fail("it has options, and the operator has no `read` for them");
            if constexpr (calls_subgraphs<Op>)
                if (stored.problem.empty()) stored.problem = read_called(op, n);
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

    constexpr void read_handle(const table& options, const node& n) {
        if (n.outputs.size() != 1) return fail("operator ", n.index, " (VAR_HANDLE) needs one output");
        variables_.add_handle(n.outputs[0], options.vector(0), options.vector(1));
    }

    /// Reads the subgraphs of a WHILE or an IF, and gives `op` their positions in the graph. Returns what is wrong with
    /// the node, if anything.
    template <calls_subgraphs Op>
    constexpr text read_called(Op& op, node& n) {
        if (!found_.empty()) return {};
        scope tensors[2];
        for (int i = 0; int& called : op.called) {
            if (called < 0 || called >= subgraphs_.size()) return format("the file has no subgraph ", called);
            if (callers_.contains(called)) return format("subgraph ", called, " calls itself, directly or not");
            if (callers_.size() > limits::nesting)
                return format("WHILE and IF are nested deeper than the limit of ", limits::nesting);
            if (!within(g_.subgraphs.size() + 1, limits::subgraphs, "uses of subgraphs")) return {};
            const table stored = subgraphs_[called];
            const scope own = tensors[i++] = read_tensors(stored);
            subgraph s{
                .nodes = {}, .inputs = {}, .outputs = {}, .number = called, .operators = number_operators(stored)};
            s.inputs = indices(stored, schema::subgraph::inputs, own);
            s.outputs = indices(stored, schema::subgraph::outputs, own);
            called = g_.subgraphs.add(std::move(s));
        }
        if (!found_.empty()) return {};
        if (const text fault = count_fault(op, g_, n); !fault.empty()) return fault;
        for (int i = n.inputs.size() - Op::first_argument - 1; i >= 0; --i)
            if (const int state = n.inputs[Op::first_argument + i];
                variables_.is_handle(state) && is_invariant(op, g_, i))
                remove_argument(op, g_, n, i, [&](int handle) { variables_.add_alias(handle, state); });
        for (int i = 0; const int called : op.called) read_subgraph(called, tensors[i++], n);
        return {};
    }

    /// Adds the state that the subgraph uses to the inputs of its caller.
    constexpr void read_subgraph(int called, scope tensors, node& caller) {
        const int number = g_.subgraphs[called].number;
        callers_.add(number);
        g_.within(called, [&] { read_operators(subgraphs_[number], tensors, g_.subgraphs[called].operators); });
        callers_.erase(callers_.size() - 1);

        bool is_copy = false;
        for (int other = 0; other < called; ++other) is_copy = is_copy || g_.subgraphs[other].number == number;
        list<bool> listed(g_.tensors.size());
        for (const node& n : g_.subgraphs[called].nodes) {
            bool keeps_state = has_own_state<Operators>(n);
            for (const int t : n.inputs) {
                if (t == node::absent || !g_.tensors[t].is_state || listed[t]) continue;
                keeps_state = keeps_state || !variables_.is_handle(t);
                listed[t] = true;
                caller.inputs.add(t);
            }
            if (is_copy && keeps_state)
                fail("subgraph ", number, " has state of its own, so only one operator may call it");
        }
    }

    constexpr void read_initializer(int index) {
        if (index < 1 || index >= subgraphs_.size() || std::exchange(initialized_, true))
            return fail("CALL_ONCE names subgraph ", index, ", or comes twice");
        const int first = g_.nodes.size();
        const scope tensors = read_tensors(subgraphs_[index]);
        if (found_.empty()) read_operators(subgraphs_[index], tensors, number_operators(subgraphs_[index]));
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
    list<first_value> first_values_;
    list<int> callers_{0};  ///< the subgraph that is being read, and those that call it
    bool initialized_ = false;
    bool has_halves_ = false;  ///< some tensor is float16
    int references_ = 0;
    i64 operators_ = 0;
    graph g_;
    variables variables_{g_};
};

}  // namespace npuq::tflite
