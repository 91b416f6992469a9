#pragma once

#include <npuq/ops/common_rules.hpp>
#include <npuq/ops/parameters.hpp>

namespace npuq {

/// An operator that only gives its input another shape.
template <class T>
concept reshaping_operator = an_operator<T> && T::only_reshapes;

namespace op {

struct reshape {
    static constexpr std::string_view name = "RESHAPE";
    static constexpr signature takes{.types = all_types, .keeps_scaling = true};
    static constexpr bool only_reshapes = true;
    static constexpr auto rules() { return rule_list(rules::one_type<1>, rules::per_tensor<1>, rules::keeps_scaling); }

    npuq::shape shape{};  ///< one extent may be -1, and takes what is left

    /// Old converters leave the shape input out, or fill it with something else, and give the shape as an option.
    constexpr void bind(parameter_reader& read) {
        if (read.site().has_input(1) && read.site().input(1).shape.rank() == 1) shape = read.extents(1, "new shape");
    }

    constexpr inferred infer(const call& c) const {
        const int elements = c.input().elements();
        npuq::shape result = shape.empty() && c.output().has_shape ? c.output().shape : shape;
        for (int& extent : result) {
            if (extent != -1) continue;
            extent = 1;
            if (result.elements() > 0) extent = elements / result.elements();
            break;
        }
        if (result.elements() != elements)
            return say("the input ", c.input().shape, " does not have the elements of ", shape);
        return result;
    }
};

}  // namespace op
}  // namespace npuq
