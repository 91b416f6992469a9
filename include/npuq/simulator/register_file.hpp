#pragma once

#include <npuq/simulator/commands.hpp>

namespace npuq::simulation {

/// Registers keep their values between operations, so reading one that this stream has not set is an error.
class register_file {
  public:
    void set(const command& c) { slots_[slot_of(c.what)] = c; }
    bool is_set(code c) const { return slots_[slot_of(c)].what == c; }

    int parameter(code c) const { return read(c).parameter; }
    u32 data(code c) const { return read(c).data; }

    int parameter(code c, interval allowed) const {
        const int value = parameter(c);
        expect(allowed.contains(value), hazard::registers, name_of(c), " is ", value, ", outside ", allowed.low, " to ",
               allowed.high);
        return value;
    }

    int count(code minus_one) const { return parameter(minus_one) + 1; }
    int sample(code c, bool is_signed) const { return is_signed ? static_cast<i16>(parameter(c)) : parameter(c); }
    i64 address(code c) const { return i64{parameter(c) & 0xff} << 32 | data(c); }
    i64 stride(code c) const { return static_cast<i32>(data(c)); }

  private:
    const command& read(code c) const {
        expect(is_set(c), hazard::registers, name_of(c), " has not been set");
        return slots_[slot_of(c)];
    }

    command slots_[ethosu::register_slots]{};
};

}  // namespace npuq::simulation
