#pragma once

#include <npuq/backends/ethosu/u55/registers.hpp>
#include <npuq/base/list.hpp>

namespace npuq::ethosu {

/// Appends one payload for the driver. Registers keep their values, so a write that changes nothing is left out.
template <command_code Code>
class command_writer {
  public:
    constexpr command_writer(u32 configuration_word, u32 architecture, list<u32>& out) : out_(out), start_(out.size()) {
        // The three empty actions bring the stream to a 16-byte boundary.
        out.append(std::initializer_list<u32>{payload::magic, payload::configuration | 1U << 20, configuration_word,
                                              architecture, payload::nothing, payload::nothing, payload::nothing,
                                              payload::stream});
    }

    constexpr void command(Code c, int parameter = 0) {
        out_.add(static_cast<u32>(c) | static_cast<u32>(parameter) << 16);
    }

    /// `data` is for the registers that take a second word.
    constexpr void set(Code c, int parameter, u32 data = 0) {
        const u32 word = static_cast<u32>(c) | static_cast<u32>(parameter) << 16;
        const u64 value = word | u64{data} << 32;  // never 0, so that stands for a register not yet set
        u64& known = values_[static_cast<int>(c) % register_slots];
        if (known == value) return;
        known = value;
        out_.add(word);
        if (has_second_word(c)) out_.add(data);
    }

    /// An address, stride or length. The parameter holds its bits from 32 on.
    constexpr void set_wide(Code c, i64 value) {
        set(c, static_cast<int>(value >> 32 & 0xff), static_cast<u32>(value));
    }

    /// The next write of this register is not left out.
    constexpr void forget(Code c) { values_[static_cast<int>(c) % register_slots] = 0; }

    /// Ends the stream, and returns the bytes of the payload. Padding to 16 bytes follows it.
    constexpr int finish() {
        command(Code::stop, 0xffff);
        const int words = out_.size() - start_;
        const auto length = static_cast<u32>(words - header_words);
        out_[start_ + header_words - 1] |= length << 16 | (length >> 16 & 0xff) << 8;
        out_.resize(round_up(out_.size(), 4));
        return 4 * words;
    }

  private:
    static constexpr int header_words = payload::header_bytes / 4;

    list<u32>& out_;
    int start_;
    u64 values_[register_slots]{};
};

}  // namespace npuq::ethosu
