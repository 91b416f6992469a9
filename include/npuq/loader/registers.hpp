#pragma once

#include <npuq/backends/ethosu/u55/registers.hpp>
#include <npuq/backends/ethosu/u85/registers.hpp>

// Follows the registers that a command stream sets, in little enough code and stack for firmware.
namespace npuq::loader {

#define NPUQ_CASE(name, value) case (value):

constexpr bool is_command(ethosu::code c) {
    switch (static_cast<int>(c)) {
        NPUQ_ETHOSU_COMMANDS(NPUQ_CASE) return true;
    default: return false;
    }
}

constexpr bool is_command(ethosu::u85::code c) {
    switch (static_cast<int>(c)) {
        NPUQ_ETHOSU85_COMMANDS(NPUQ_CASE) return true;
    default: return false;
    }
}

#undef NPUQ_CASE

/// Why a payload is refused. Checks go on after one has failed, and the first cause is kept.
struct stream_fault {
    const char* subject = nullptr;  ///< the part of the command that is at fault; null if there is no fault
    const char* cause = nullptr;    ///< words that follow the subject

    constexpr explicit operator bool() const { return subject != nullptr; }

    constexpr void require(bool holds, const char* part, const char* otherwise) {
        if (!holds && subject == nullptr) *this = {part, otherwise};
    }
};

/// The value of each register of one generation. A register keeps what an earlier job left in it, so it is a fault to
/// read one that this stream has not set. So is a value whose meaning is not known.
template <ethosu::command_code Code>
class register_values {
  public:
    constexpr explicit register_values(stream_fault& fault) : fault_(fault) {}

    /// `command` points to the whole command, which must outlive this.
    constexpr void set(Code c, const u8* command) { commands_[position_of(c)] = command; }

    /// `allowed` has a bit for each one that may be set.
    constexpr int parameter(Code c, int allowed = 0xffff) const {
        const int value = command_of(c).template load<u16>(parameter_at);
        require_known((value & ~allowed) == 0);
        return value;
    }

    constexpr int count(Code minus_one) const { return parameter(minus_one) + 1; }
    constexpr u32 data(Code c) const { return command_of(c).template load<u32>(data_at); }

    /// An address or a length, whose bits from 32 on are in the parameter.
    constexpr i64 wide(Code c) const { return i64{parameter(c)} << 32 | data(c); }

    /// A stride has a sign. An NPU with 32-bit addresses has no use for its upper bits, and on the others they must
    /// only extend the sign.
    constexpr int stride(Code c, bool has_wide_addresses) const {
        constexpr int upper_bits = 0xff;
        const auto value = static_cast<i32>(data(c));
        require_known(!has_wide_addresses || (parameter(c) & upper_bits) == (value < 0 ? upper_bits : 0));
        return value;
    }

    constexpr void require_known(bool is_known) const {
        fault_.require(is_known, "a register that it needs", "holds a value whose effect is unknown");
    }

  private:
    static constexpr int parameter_at = 2, data_at = 4, longest_command = 8;

    /// Bit 6 of every register's code is zero, so leaving it out halves the table.
    static constexpr int position_of(Code c) { return (slot_of(c) & 0x3f) | slot_of(c) >> 7 << 6; }

    constexpr byte_view command_of(Code c) const {
        const u8* const command = commands_[position_of(c)];
        fault_.require(command != nullptr, "a register that it needs", "has not been set");
        return {command == nullptr ? zeros : command, longest_command};
    }

    static constexpr u8 zeros[longest_command]{};

    stream_fault& fault_;
    const u8* commands_[ethosu::register_slots / 2]{};  ///< the last that has set each register
};

}  // namespace npuq::loader
