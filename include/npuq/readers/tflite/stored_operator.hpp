#pragma once

#include <npuq/ir/graph.hpp>
#include <npuq/ops/window.hpp>
#include <npuq/readers/tflite/flatbuffer.hpp>
#include <npuq/readers/tflite/flexbuffer.hpp>
#include <npuq/readers/tflite/operator_schema.hpp>
#include <npuq/readers/tflite/schema.hpp>

namespace npuq::tflite {

/// One operator as a file stores it, from which a `read` function of options.hpp fills in npuq's operator.
///
/// A `read` function first calls `expect` to say which versions and options it knows; anything beyond those is a fault.
/// Each `field` below is a field of the operator's options table, as operator_schema.hpp names it. Reading goes on
/// after a fault, and `problem` keeps the first.
class stored_operator {
  public:
    /// `entry` is the `Operator` table, `version` comes from its operator code, and `result` is the node that it
    /// becomes. `first_tensor` is the position in `whole` of the first tensor of its subgraph.
    constexpr stored_operator(const table& entry, int version, graph& whole, node& result, int first_tensor = 0)
        : g(whole),
          inputs(result.inputs),
          outputs(result.outputs),
          entry_(entry),
          options_(entry.child(schema::operation::options)),
          version_(version),
          first_tensor_(first_tensor) {}

    /// Fails if the operator is newer than `newest_version`, or has any option that is not a field of `known`.
    constexpr void expect(int newest_version, const schema::options_kind& known = {}) {
        if (version_ > newest_version)
            fail("version ", version_, " is newer than ", newest_version, ", the newest that npuq knows");
        const int stored_type = entry_.get<u8>(schema::operation::builtin_options_type);
        if (stored_type == schema::no_options) return;
        if (known.field_count > 0 && stored_type != known.union_type) fail("it has the options of another operator");
        else if (const int unknown = options_.first_present(known.field_count); unknown >= 0)
            fail("option ", unknown, " is unknown");
    }

    constexpr bool has_options() const { return entry_.has(schema::operation::options); }

    // Each of these reads one option. `otherwise` is its default in the schema.
    constexpr int integer(int field, int otherwise = 0) const { return options_.get<i32>(field, otherwise); }
    constexpr float real(int field) const { return options_.get<float>(field); }
    constexpr int byte(int field, u8 otherwise = 0) const { return options_.get<u8>(field, otherwise); }
    constexpr bool boolean(int field, bool otherwise = false) const {
        return options_.get<u8>(field, otherwise ? 1 : 0) != 0;
    }
    constexpr element_type type(int field) const { return schema::type_of(options_.get<u8>(field)); }

    constexpr pair_2d height_and_width(int height_field, int width_field, int otherwise = 0) const {
        return {integer(height_field, otherwise), integer(width_field, otherwise)};
    }

    /// Reads an enumeration that npuq numbers as the schema does, and fails if it lies beyond `last`. The message calls
    /// the option `what`.
    template <class Enum>
    constexpr Enum choice(int field, Enum last, std::string_view what) {
        const int stored = byte(field);
        if (stored > static_cast<int>(last)) fail(what, ' ', stored, " is not supported");
        return static_cast<Enum>(min(stored, static_cast<int>(last)));
    }

    constexpr npuq::padding padding(int field) { return choice(field, padding::valid, "padding"); }
    constexpr npuq::activation activation(int field) { return choice(field, activation::relu6, "fused activation"); }

    /// Fails unless the fused activation is NONE, for an operator that has the option and cannot apply it.
    constexpr void expect_no_activation(int field) { choice(field, activation::none, "fused activation"); }

    /// Reads a vector of int32 that has at most one value for each axis of a tensor.
    constexpr shape extents(int field) {
        const byte_view values = options_.vector(field, width_of<i32>);
        const int count = values.size / width_of<i32>;
        if (count > limits::rank) fail("an option has ", count, " axes, above the limit of ", limits::rank);
        shape result;
        for (int i = 0; i < min(count, limits::rank); ++i) result.add(values.element<i32>(i));
        return result;
    }

    /// Returns the bytes that a custom operator has in place of an options table.
    constexpr byte_view custom_options() const { return entry_.vector(schema::operation::custom_options); }

    /// Calls `take(key, number)` for each entry of custom options that are a FlexBuffers map, and fails unless it
    /// returns true. Keys that start with an underscore are the converter's own notes, and are skipped.
    constexpr void for_each_custom_option(auto take) {
        const bool is_map = for_each_entry(custom_options(), [&](byte_view key, bool is_number, double value) {
            if (key.size > 0 && key.data[0] == '_') return;
            if (!is_number || !take(key, value)) fail("the option ", key, " is unknown or not a number");
        });
        if (!is_map) fail("its custom options are not a FlexBuffers map");
    }

    /// Returns the quantization of a result inside the operator, which a file gives as a tensor among the operator's
    /// `intermediates`. It is unknown if there is no such tensor.
    constexpr quantization intermediate(int index) const {
        const byte_view all = entry_.vector(schema::operation::intermediates, width_of<i32>);
        const int tensor = index < all.size / width_of<i32> ? all.element<i32>(index) : node::absent;
        return tensor >= 0 && tensor < g.tensors.size() - first_tensor_ ? g.tensors[first_tensor_ + tensor].quant
                                                                        : quantization{};
    }

    /// Puts the inputs in npuq's order: input i becomes the file's input `order[i]`, or absent if the file has too few.
    constexpr void reorder_inputs(std::initializer_list<int> order) {
        list<int> reordered;
        for (const int from : order) reordered.add(from < inputs.size() ? inputs[from] : node::absent);
        inputs = std::move(reordered);
    }

    /// The same without the heap, for an operator that needs all of its inputs.
    constexpr void permute_inputs(const small_list<int, 4>& order) {
        if (inputs.size() != order.size()) return fail("it has ", inputs.size(), " inputs and needs ", order.size());
        small_list<int, 4> given;
        for (const int input : inputs) given.add(input);
        for (int i = 0; i < order.size(); ++i) inputs[i] = given[order[i]];
    }

    /// Records a fault in words, unless there is one already.
    constexpr void fail(const auto&... parts) {
        if (problem.empty()) problem = format(parts...);
    }

    graph& g;
    list<int>& inputs;   ///< of the node, as indices into `g.tensors`
    list<int>& outputs;  ///< likewise
    text problem;        ///< the first fault, or empty

  private:
    table entry_, options_;
    int version_, first_tensor_;
};

}  // namespace npuq::tflite
