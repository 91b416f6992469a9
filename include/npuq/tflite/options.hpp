#pragma once

#include <npuq/ops/all.hpp>
#include <npuq/tflite/flatbuffer.hpp>
#include <npuq/tflite/schema.hpp>

namespace npuq::tflite {

/// One operator of a file, for the `read` function of its kind. Those say what they know of it with `expect`, and
/// anything beyond that is an error.
class stored_operator {
  public:
    constexpr stored_operator(const table& entry, int version, node& result)
        : inputs(result.inputs), entry_(entry), options_(entry.child(schema::operation::options)), version_(version) {}

    /// The newest version of the operator, the number of its options in the schema's union, and their field count.
    constexpr void expect(int newest_version, int options_type = 0, int fields = 0) {
        if (version_ > newest_version)
            fail("version ", version_, " is newer than ", newest_version, ", the newest that npuq knows");
        const int stored_type = entry_.get<u8>(schema::operation::options_type);
        if (fields > 0 && stored_type != 0 && stored_type != options_type)
            fail("it has the options of another operator");
        if (stored_type == options_type && options_.first_present(fields) >= 0)
            fail("option ", options_.first_present(fields), " is unknown");
    }

    constexpr int integer(int field, int otherwise = 0) const { return options_.get<i32>(field, otherwise); }
    constexpr float real(int field) const { return options_.get<float>(field); }
    constexpr bool boolean(int field, bool otherwise = false) const {
        return options_.get<u8>(field, otherwise ? 1 : 0) != 0;
    }

    /// The schema gives the width before the height.
    constexpr pair_2d pair(int field, int otherwise = 0) const {
        return {integer(field + 1, otherwise), integer(field, otherwise)};
    }

    template <class Enum>
    constexpr Enum choice(int field, Enum last, std::string_view what) {
        const int value = options_.get<u8>(field);
        if (value > static_cast<int>(last)) fail(what, ' ', value, " is not supported");
        return static_cast<Enum>(least(value, static_cast<int>(last)));
    }

    constexpr npuq::padding padding(int field) { return choice(field, padding::valid, "padding"); }
    constexpr npuq::activation activation(int field) { return choice(field, activation::relu6, "fused activation"); }

    constexpr shape extents(int field) {
        const byte_view values = options_.vector(field, 4);
        if (values.size / 4 > limits::rank)
            fail("an option has ", values.size / 4, " axes, above the limit of ", limits::rank);
        shape result;
        for (int i = 0; i < least(values.size / 4, limits::rank); ++i) result.add(values.element<i32>(i));
        return result;
    }

    constexpr byte_view custom_options() const { return entry_.vector(schema::operation::custom_options); }

    constexpr void fail(const auto&... parts) {
        if (problem.empty()) problem = say(parts...);
    }

    list<int>& inputs;
    text problem;

  private:
    table entry_, options_;
    int version_;
};

// The type of the accumulator, and how float inputs would be quantized, are options that make no difference here.

constexpr void read(op::conv_2d& op, stored_operator& in) {
    in.expect(8, 1, 7);
    op = {in.pair(1), in.pair(4, 1), in.padding(0), in.activation(3)};
}

/// The depth multiplier follows from the shapes, and TFLite ignores the option too.
constexpr void read(op::depthwise_conv_2d& op, stored_operator& in) {
    in.expect(7, 2, 7);
    op = {in.pair(1), in.pair(5, 1), in.padding(0), in.activation(4)};
}

constexpr void read(op::fully_connected& op, stored_operator& in) {
    in.expect(13, 8, 5);
    if (in.boolean(1)) in.fail("shuffled weights are not supported");
    op = {in.activation(0), in.boolean(2)};
}

template <bool Average>
constexpr void read(op::pool_2d<Average>& op, stored_operator& in) {
    in.expect(3, 5, 6);
    op = {in.pair(3), in.pair(1), in.padding(0), in.activation(5)};
}

constexpr void read(op::add& op, stored_operator& in) {
    in.expect(5, 11, 2);
    op = {in.activation(0)};
}

constexpr void read(op::reshape& op, stored_operator& in) {
    in.expect(1, 17, 1);
    op = {in.extents(0)};
}

constexpr void read(op::softmax& op, stored_operator& in) {
    in.expect(3, 9, 1);
    op = {in.real(0)};
}

constexpr void read(op::precompiled& /*op*/, stored_operator& in) {
    in.expect(1);
    if (!in.custom_options().spells("\1\4\1")) in.fail("its payload is not of the kind COP1");
}

}  // namespace npuq::tflite
