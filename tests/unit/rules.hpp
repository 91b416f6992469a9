#pragma once

#include "support.hpp"

namespace test {

inline constexpr kind data{int8, 0.05F, -3}, other{int8, 0.4F, 5}, wide{int16, 0.001F}, legacy{uint8, 0.05F, 128};
inline const names none;

/// The rules that an operator breaks on one input.
template <class Op>
names unary(const Op& op, kind in, const shape& extents, kind out = {}, int npu = u55_128) {
    net n;
    n.apply(op, {n.input(in, extents)}, out);
    return broken(n, npu);
}

template <class Op>
names binary(const Op& op, kind first, kind second, kind out, int npu = u55_128, const shape& a = {2, 2},
             const shape& b = {2, 2}) {
    net n;
    n.apply(op, {n.input(first, a), n.input(second, b)}, out);
    return broken(n, npu);
}

}  // namespace test
