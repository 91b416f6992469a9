#pragma once

#include <npuq/ethosu/convolution.hpp>
#include <npuq/ethosu/elementwise.hpp>
#include <npuq/ethosu/pooling.hpp>
#include <npuq/ethosu/softmax.hpp>

namespace npuq::ethosu {

/// An operator that the NPU can run if it meets its `support_rules`.
template <class Op>
concept lowered_operator = requires(const Op op, const call& c, const lowering& to) {
    support_rules(op);
    lower(op, c, to);
};

}  // namespace npuq::ethosu
