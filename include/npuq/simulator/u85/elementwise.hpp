#pragma once

#include <npuq/simulator/broadcast.hpp>
#include <npuq/simulator/output_stage.hpp>
#include <npuq/simulator/u85/kernel.hpp>

#include <bit>
#include <utility>

namespace npuq::simulation::u85 {

/// Which scales an operation does not apply. They must then be 1, so that no stream depends on their being ignored.
inline void check_unused_scales(const kernel& k) {
    using enum elementwise_mode;
    expect(!(k.is(mul) || k.is(div)) || (k.ifm_scale.is_unit() && k.ifm2_scale.is_unit()), hazard::registers,
           "MUL and DIV take no operand scales");
    expect(!(k.is(div) || k.is(shl) || k.is(shr) || k.is(lsr)) || k.ofm_scale.is_unit(), hazard::registers,
           "DIV and shifts take no OFM scale");
}

/// The operands are less their zero points, and broadcast to the OFM's shape. For a unary operation, both are the IFM.
inline list<i32> elementwise(const kernel& k, list<i32> ifm, const list<i32>& ifm2, const output_stage& stage) {
    check_unused_scales(k);
    const auto unscaled = [&](auto combine) { return combine_elements(std::move(ifm), ifm2, combine); };
    const auto scaled = [&](auto combine) {
        return unscaled([&](i64 a, i64 b) { return stage(combine(k.ifm_scale(a), k.ifm2_scale(b)), 0); });
    };
    const auto compared = [&](auto holds) { return scaled([&](i64 a, i64 b) { return i64{holds(a, b) ? -1 : 0}; }); };
    const int width = 8 * k.ifm.element_bytes;
    const auto distance = [&](i64 bits, int longest) {
        expect(bits >= 0 && bits <= longest, hazard::registers, "a shift by ", bits, " is outside 0 to ", longest);
        return static_cast<int>(bits);
    };
    using mode = elementwise_mode;
    switch (static_cast<mode>(k.mode)) {
    case mode::mul: return unscaled([&](i64 a, i64 b) { return stage(a * b, 0); });
    case mode::add: return scaled([](i64 a, i64 b) { return a + b; });
    case mode::sub: return scaled([](i64 a, i64 b) { return a - b; });
    case mode::min: return scaled([](i64 a, i64 b) { return min(a, b); });
    case mode::max: return scaled([](i64 a, i64 b) { return max(a, b); });
    case mode::leaky_relu:
        return unscaled([&](i64 a, i64) { return stage(a < 0 ? k.ifm2_scale(a) : k.ifm_scale(a), 0); });
    case mode::abs: return scaled([](i64 a, i64) { return abs(a); });
    case mode::clz: return unscaled([&](i64 a, i64) { return stage.finish(std::countl_zero(static_cast<u32>(a))); });
    case mode::shr:
        return unscaled(
            [&](i64 a, i64 b) { return stage.finish(shift_down(a, distance(b, 63), stage.steps().round)); });
    case mode::shl: return unscaled([&](i64 a, i64 b) { return stage.finish(a << distance(b, 31)); });
    case mode::lsr:
        return unscaled([&](i64 a, i64 b) {
            return stage.finish(static_cast<i32>((a & ((i64{1} << width) - 1)) >> distance(b, 31)));
        });
    case mode::div:
        return unscaled([&](i64 a, i64 b) {
            expect(b != 0, hazard::registers, "it divides by zero");
            return stage.finish(a / b);
        });
    case mode::cmp_eq: return compared([](i64 a, i64 b) { return a == b; });
    case mode::cmp_ne: return compared([](i64 a, i64 b) { return a != b; });
    case mode::cmp_ge: return compared([](i64 a, i64 b) { return a >= b; });
    case mode::cmp_gt: return compared([](i64 a, i64 b) { return a > b; });
    case mode::bit_and: return unscaled([&](i64 a, i64 b) { return stage.finish(a & b); });
    case mode::bit_or: return unscaled([&](i64 a, i64 b) { return stage.finish(a | b); });
    case mode::bit_xor: return unscaled([&](i64 a, i64 b) { return stage.finish(a ^ b); });
    case mode::bit_not: return unscaled([&](i64 a, i64) { return stage.finish(~a); });
    case mode::and_not: break;
    }
    return unscaled([&](i64 a, i64 b) { return stage.finish(a & ~b); });
}

}  // namespace npuq::simulation::u85
