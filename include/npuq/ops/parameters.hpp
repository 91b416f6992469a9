#pragma once

#include <npuq/ops/operator.hpp>

// A parameter is a setting of an operator that TFLite stores as a constant input and not as an option, such as the
// paddings of PAD or the permutation of TRANSPOSE. npuq's operators keep those as attributes. An operator's function
// `bind(parameter_reader&)` copies them there, after which those inputs are no longer needed.
namespace npuq {

/// Reads the parameters of one node. `input` is the index of an input, and `what` is how a message calls it. After the
/// first fault it returns zeros, as many as were asked for, so that `bind` need not check each step.
class parameter_reader {
  public:
    static constexpr int any_count = -1;

    constexpr explicit parameter_reader(const call& c) : c_(c) {}

    /// Returns how many values an input has, of which there must be `count`.
    constexpr int size(int input, std::string_view what, int count = any_count) {
        if (!c_.has_input(input) || !c_.input(input).is_constant ||
            c_.input(input).data.size() != c_.input(input).bytes())
            fail("the ", what, " is computed while the model runs");
        if (!problem.empty()) return max(count, 0);
        const tensor_info& given = c_.input(input);
        if (given.type != element_type::int32 && given.type != element_type::int64 && !is_quantized(given.type))
            fail("the ", what, " is ", name_of(given.type), ", not an integer");
        else if (count >= 0 && given.elements() != count)
            fail("the ", what, " has ", given.elements(), " values and needs ", count);
        return problem.empty() ? given.elements() : max(count, 0);
    }

    /// Returns one value of an input whose `size` has been read. Values saturate beyond every limit of npuq.
    constexpr int at(int input, int index) const {
        if (!problem.empty()) return 0;
        return static_cast<int>(clamp(c_.g.integer(c_.input(input), index), -limits::file_bytes, limits::file_bytes));
    }

    /// Returns every value of an input. Only this function uses the heap.
    constexpr list<int> values(int input, std::string_view what, int count = any_count) {
        list<int> result(size(input, what, count));
        for (int i = 0; i < result.size(); ++i) result[i] = at(input, i);
        return result;
    }

    /// Returns the values of an input that has at most one for each axis.
    constexpr shape extents(int input, std::string_view what, int count = any_count) {
        const int given = size(input, what, count);
        if (given > shape::capacity()) fail("the ", what, " has ", given, " values, more than a tensor has axes");
        shape result;
        for (int i = 0; i < min(given, shape::capacity()); ++i) result.add(at(input, i));
        return result;
    }

    /// Reads an input of the shape [rows, 2], such as a padding, into one list for each of its columns.
    constexpr void pairs(int input, std::string_view what, int rows, shape& first, shape& second) {
        size(input, what, 2 * rows);
        first = {};
        second = {};
        for (int i = 0; i < min(rows, shape::capacity()); ++i) {
            first.add(at(input, 2 * i));
            second.add(at(input, 2 * i + 1));
        }
    }

    constexpr int scalar(int input, std::string_view what) {
        size(input, what, /*count=*/1);
        return at(input, 0);
    }

    /// Records a fault in words, unless there is one already.
    constexpr void fail(const auto&... parts) {
        if (problem.empty()) problem = format(parts...);
    }

    /// Returns the node whose parameters are read, with its tensors.
    constexpr const call& site() const { return c_; }

    text problem;  ///< the first fault, or empty

  private:
    const call& c_;
};

/// An operator whose inputs past `takes.inputs.high`, if a file gives any, are parameters.
template <class T>
concept binds_parameters = requires(T op, parameter_reader& read) { op.bind(read); };

}  // namespace npuq
