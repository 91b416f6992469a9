#pragma once

#include <npuq/ops/operator.hpp>

namespace npuq {

/// Reads the constant integer inputs in which a file gives an operator's parameters. After the first fault it
/// returns harmless values.
class parameter_reader {
  public:
    constexpr explicit parameter_reader(const call& c) : c_(c) {}

    /// Every value of an input; there must be `count`, if that is given.
    constexpr list<int> values(int input, std::string_view what, int count = -1) {
        const tensor_info* t = &c_.input(c_.has_input(input) ? input : 0);
        if (!c_.has_input(input) || !t->is_constant || t->data.size() != t->bytes())
            fail("the ", what, " is computed while the model runs");
        else if (t->type != element_type::int32 && t->type != element_type::int64)
            fail("the ", what, " is ", name_of(t->type), ", not int32 or int64");
        else if (count >= 0 && t->elements() != count)
            fail("the ", what, " has ", t->elements(), " values and needs ", count);
        if (!problem.empty()) return list<int>(max(count, 0));
        list<int> result;
        for (int i = 0; i < t->elements(); ++i)
            result.add(static_cast<int>(clamp(c_.g.integer(*t, i), -limits::file_bytes, limits::file_bytes)));
        return result;
    }

    /// At most one value for each axis.
    constexpr shape extents(int input, std::string_view what, int count = -1) {
        const list<int> all = values(input, what, count);
        if (all.size() > shape::capacity())
            fail("the ", what, " has ", all.size(), " values, more than a tensor has axes");
        shape result;
        for (int i = 0; i < min(all.size(), shape::capacity()); ++i) result.add(all[i]);
        return result;
    }

    /// The two columns of a matrix with a row for each of `rows` axes.
    constexpr void pairs(int input, std::string_view what, int rows, shape& first, shape& second) {
        const list<int> all = values(input, what, 2 * rows);
        first = second = {};
        for (int i = 0; i < min(rows, shape::capacity()); ++i) first.add(all[2 * i]), second.add(all[2 * i + 1]);
    }

    constexpr int scalar(int input, std::string_view what) { return values(input, what, 1)[0]; }

    constexpr void fail(const auto&... parts) {
        if (problem.empty()) problem = format(parts...);
    }

    constexpr const call& site() const { return c_; }

    text problem;

  private:
    const call& c_;
};

/// An operator whose inputs past `takes.inputs.high`, if a file gives any, are parameters.
template <class T>
concept binds_parameters = requires(T op, parameter_reader& read) { op.bind(read); };

}  // namespace npuq
