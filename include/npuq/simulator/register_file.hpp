#pragma once

#include <npuq/simulator/commands.hpp>

namespace npuq::simulation {

/// Registers keep their values between operations, so reading one that this stream has not set is an error.
template <class Code>
class basic_register_file {
  public:
    using code = Code;
    using command = basic_command<Code>;

    constexpr void set(const command& c) { slots_[slot_of(c.what)] = c; }
    constexpr void forget(Code c) { slots_[slot_of(c)] = {}; }
    constexpr bool is_set(Code c) const { return slots_[slot_of(c)].what == c; }

    constexpr int parameter(Code c) const { return read(c).parameter; }
    constexpr u32 data(Code c) const { return read(c).data; }

    constexpr int parameter(Code c, interval allowed) const {
        const int value = parameter(c);
        expect(allowed.contains(value), hazard::registers, name_of(c), " is ", value, ", outside ", allowed.low, " to ",
               allowed.high);
        return value;
    }

    constexpr int count(Code minus_one) const { return parameter(minus_one) + 1; }
    constexpr int sample(Code c, bool is_signed) const {
        return is_signed ? static_cast<i16>(parameter(c)) : parameter(c);
    }
    constexpr i64 address(Code c) const { return i64{parameter(c) & 0xff} << 32 | data(c); }
    constexpr i64 stride(Code c) const { return static_cast<i32>(data(c)); }

  private:
    constexpr const command& read(Code c) const {
        expect(is_set(c), hazard::registers, name_of(c), " has not been set");
        return slots_[slot_of(c)];
    }

    static constexpr int slot_count = 0x200;  ///< above every `slot_of`

    command slots_[slot_count]{};
};

using register_file = basic_register_file<code>;

}  // namespace npuq::simulation
