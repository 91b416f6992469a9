#pragma once

#include <npuq/simulator/memory.hpp>

#include <algorithm>

namespace npuq::simulation {

/// A lookup table (LUT) for 8-bit values has an entry for each. One for 16-bit values has 512 pairs of a base and a
/// slope.
inline constexpr int direct_lut_entries = 256;
inline constexpr int interpolated_lut_bytes = 2048;

struct lookup_table {
    static constexpr int fraction_bits = 7;  ///< of a 16-bit value, between two bases

    byte_view bytes{};  ///< empty if there is no LUT
    int lowest = 0;     ///< the value that indexes the first entry
    int result_bytes = 1;

    int base(int pair) const { return bytes.element<i16>(2 * pair); }
    int slope(int pair) const { return bytes.element<i16>(2 * pair + 1); }

    i32 operator()(i32 value) const {
        const int index = value - lowest;
        if (bytes.size < interpolated_lut_bytes) {
            if (result_bytes == 1) return bytes.data[index];
            return result_bytes == 2 ? bytes.element<i16>(index) : bytes.element<i32>(index);
        }
        constexpr int step = 1 << fraction_bits;
        const int exact = base(index / step) * step + slope(index / step) * (index % step);
        return result_bytes == 4 ? exact : clamp((exact + step / 2) >> fraction_bits, -32768, 32767);
    }
};

/// The memory inside the NPU that holds LUTs, and which of its bytes a DMA has loaded.
class lut_memory {
  public:
    static constexpr int size = 2048;

    void load(int offset, byte_view bytes) {
        std::copy_n(bytes.data, bytes.size, bytes_ + offset);
        std::fill_n(loaded_ + offset, bytes.size, true);
    }

    void destroy() { std::fill_n(loaded_, size, false); }
    bool is_loaded(int offset, int count) const {
        return std::count(loaded_ + offset, loaded_ + offset + count, false) == 0;
    }
    byte_view view(int offset, int count) const { return {bytes_ + offset, count}; }

  private:
    u8 bytes_[size]{};
    bool loaded_[size]{};
};

}  // namespace npuq::simulation
