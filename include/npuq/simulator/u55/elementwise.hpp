#pragma once

#include <npuq/simulator/broadcast.hpp>
#include <npuq/simulator/u55/output_steps.hpp>

#include <bit>

namespace npuq::simulation {

/// How ADD and SUB bring their operands to one scale.
class operand_scaler {
  public:
    operand_scaler(const kernel& k, const register_file& registers) {
        if (k.ifm.element_bytes == 4) return;
        const int precision = registers.parameter(code::ifm_precision);
        expect(ethosu::precision::operand_scaling.of(precision) <= 2, hazard::registers, "unknown operand scaling");
        mode_ = static_cast<ethosu::operand_scaling>(ethosu::precision::operand_scaling.of(precision));
        rounding_ = read_rounding(precision);
        scale_ = registers.data(code::opa_scale);
        if (mode_ == ethosu::operand_scaling::both) {
            scale_ &= 0xffff;
            ifm2_scale_ = registers.data(code::opb_scale) & 0xffff;
        } else {
            // TFLite shifts the operands left by as much.
            headroom_ = k.ifm.element_bytes == 1 ? 20 : 15;
            shift_ = registers.parameter(code::opa_scale, {0, 63});
        }
    }

    /// One operand is shifted up and scaled; the other is only shifted, by one bit less.
    i64 operator()(i64 value, ethosu::operand_scaling which) const {
        if (mode_ == ethosu::operand_scaling::both)
            return value * (which == ethosu::operand_scaling::first ? scale_ : ifm2_scale_);
        if (mode_ != which) return value << (headroom_ - 1);
        return scale_down(value << headroom_, scale_, shift_ + headroom_, rounding_);
    }

  private:
    ethosu::operand_scaling mode_ = ethosu::operand_scaling::both;
    rounding rounding_;
    i64 scale_ = 1, ifm2_scale_ = 1;
    int headroom_ = 0, shift_ = 0;
};

/// Replaces each element of the IFM by `combine(a, b)`.
list<i32> for_each_pair(const kernel& k, const memory& from, auto combine) {
    const list<i32> others = k.reads_ifm2 ? k.ifm2.load(from) : list<i32>{k.scalar};
    return combine_elements(k.ifm.load(from), broadcast(others, k.reads_ifm2 ? k.ifm2.shape : volume{}, k.ofm.shape),
                            [&](i64 a, i64 b) { return k.reversed ? combine(b, a) : combine(a, b); });
}

inline list<i32> elementwise(const kernel& k, const register_file& registers, const memory& from,
                             const output_stage& stage) {
    const auto run = [&](auto combine) { return for_each_pair(k, from, combine); };
    const auto distance = [&](i64 bits, int longest) {
        expect(k.ifm.element_bytes == 4, hazard::registers, "shifts take 32-bit input");
        expect(bits >= 0 && bits <= longest, hazard::registers, "a shift by ", bits, " is outside 0 to ", longest);
        return static_cast<int>(bits);
    };
    switch (static_cast<elementwise_mode>(k.mode)) {
    case elementwise_mode::mul: return run([&](i64 a, i64 b) { return stage(a * b, 0); });
    case elementwise_mode::add:
    case elementwise_mode::sub: {
        const operand_scaler scale{k, registers};
        const int sign = k.is(elementwise_mode::add) ? 1 : -1;
        return run([&](i64 a, i64 b) {
            return stage(scale(a, ethosu::operand_scaling::first) + sign * scale(b, ethosu::operand_scaling::second),
                         0);
        });
    }
    case elementwise_mode::min: return run([&](i64 a, i64 b) { return stage.finish(min(a, b)); });
    case elementwise_mode::max: return run([&](i64 a, i64 b) { return stage.finish(max(a, b)); });
    case elementwise_mode::leaky_relu: return run([&](i64 a, i64) { return a < 0 ? stage(a, 0) : stage.finish(a); });
    case elementwise_mode::abs: return run([&](i64 a, i64) { return stage(abs(a), 0); });
    case elementwise_mode::clz:
        return run([&](i64 a, i64) { return stage.finish(std::countl_zero(static_cast<u32>(a))); });
    case elementwise_mode::shr:
        return run([&](i64 a, i64 b) { return stage.finish(shift_down(a, distance(b, 63), stage.steps().round)); });
    case elementwise_mode::shl: break;
    }
    return run([&](i64 a, i64 b) { return stage.finish(a << distance(b, 31)); });
}

}  // namespace npuq::simulation
