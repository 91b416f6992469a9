#pragma once

#include <npuq/ir/graph.hpp>
#include <npuq/ops/window.hpp>
#include <npuq/readers/tflite/flatbuffer.hpp>
#include <npuq/readers/tflite/flexbuffer.hpp>
#include <npuq/readers/tflite/schema.hpp>

namespace npuq::tflite {

/// One operator of a file, for the `read` function of its kind. Those say what they know of it with `expect`, and
/// anything beyond that is an error.
class stored_operator {
  public:
    constexpr stored_operator(const table& entry, int version, graph& whole, node& result)
        : g(whole),
          inputs(result.inputs),
          outputs(result.outputs),
          entry_(entry),
          options_(entry.child(schema::operation::options)),
          version_(version) {}

    /// The newest version of the operator, the number of its options in the schema's union, and their field count.
    constexpr void expect(int newest_version, int options_type = 0, int fields = 0) {
        if (version_ > newest_version)
            fail("version ", version_, " is newer than ", newest_version, ", the newest that npuq knows");
        const int stored_type = entry_.get<u8>(schema::operation::options_type);
        if (fields > 0 && stored_type != 0 && stored_type != options_type)
            fail("it has the options of another operator");
        else if (stored_type != 0 && options_.first_present(fields) >= 0)
            fail("option ", options_.first_present(fields), " is unknown");
    }

    constexpr int integer(int field, int otherwise = 0) const { return options_.get<i32>(field, otherwise); }
    constexpr float real(int field) const { return options_.get<float>(field); }
    constexpr int byte(int field, u8 otherwise = 0) const { return options_.get<u8>(field, otherwise); }
    constexpr bool boolean(int field) const { return byte(field) != 0; }
    constexpr element_type type(int field) const { return schema::type_of(options_.get<u8>(field)); }
    constexpr bool has_options() const { return entry_.has(schema::operation::options); }

    /// The schema gives the width before the height.
    constexpr pair_2d pair(int field, int otherwise = 0) const {
        return {integer(field + 1, otherwise), integer(field, otherwise)};
    }

    template <class Enum>
    constexpr Enum choice(int field, Enum last, std::string_view what) {
        if (byte(field) > static_cast<int>(last)) fail(what, ' ', byte(field), " is not supported");
        return static_cast<Enum>(min(byte(field), static_cast<int>(last)));
    }

    constexpr npuq::padding padding(int field) { return choice(field, padding::valid, "padding"); }
    constexpr npuq::activation activation(int field, npuq::activation last = activation::relu6) {
        return choice(field, last, "fused activation");
    }

    constexpr shape extents(int field) {
        const byte_view values = options_.vector(field, 4);
        if (values.size / 4 > limits::rank)
            fail("an option has ", values.size / 4, " axes, above the limit of ", limits::rank);
        shape result;
        for (int i = 0; i < min(values.size / 4, limits::rank); ++i) result.add(values.element<i32>(i));
        return result;
    }

    constexpr byte_view custom_options() const { return entry_.vector(schema::operation::custom_options); }

    /// Calls `take(key, number)` for each entry of custom options that are a FlexBuffers map. It returns whether it
    /// knows the key. Keys that start with an underscore are the converter's own notes.
    constexpr void for_each_custom_option(auto take) {
        const bool whole = for_each_entry(custom_options(), [&](byte_view key, bool is_number, double value) {
            if ((key.size == 0 || key.data[0] != '_') && !(is_number && take(key, value)))
                fail("the option ", key, " is unknown or not a number");
        });
        if (!whole) fail("its custom options are not a FlexBuffers map");
    }

    /// The tensor that holds the scaling of an intermediate result, if there is one.
    constexpr quantization intermediate(int index) const {
        const byte_view all = entry_.vector(schema::operation::intermediates, 4);
        const int tensor = index < all.size / 4 ? all.element<i32>(index) : -1;
        return tensor >= 0 && tensor < g.tensors.size() ? g.tensors[tensor].quant : quantization{};
    }

    /// Puts the inputs in the operator's order, given their places in the file.
    constexpr void reorder_inputs(std::initializer_list<int> order) {
        list<int> reordered;
        for (const int from : order) reordered.add(from < inputs.size() ? inputs[from] : node::absent);
        inputs = std::move(reordered);
    }

    constexpr void fail(const auto&... parts) {
        if (problem.empty()) problem = format(parts...);
    }

    graph& g;
    list<int>&inputs, &outputs;
    text problem;

  private:
    table entry_, options_;
    int version_;
};

}  // namespace npuq::tflite
