#pragma once

#include <npuq/backends/ethosu/operation.hpp>

namespace npuq::ethosu {

/// Follows which LUTs the NPU's own 2 KiB for them hold. A large LUT takes several slots, and slots are taken in turn.
class lut_slots {
  public:
    /// On the smallest NPUs, an operation without a LUT overwrites them all.
    constexpr explicit lut_slots(bool overwritten) : overwritten_(overwritten) {}

    struct slot {
        int index = -1;       ///< none for an operation without a LUT
        bool is_new = false;  ///< the LUT must be loaded there
    };

    /// Call it for each kernel, in their order.
    constexpr slot use(const operation& op) {
        if (!op.lut.exists()) {
            for (int i = 0; overwritten_ && i < count; ++i) held_[i] = {};
            return {};
        }
        const int size = op.lut_bytes() / table_slot_bytes;
        for (int first = 0; first < count; first += size) {
            bool whole = true;
            for (int i = 0; i < size && whole; ++i) whole = held_[first + i] == op.lut + i * table_slot_bytes;
            if (whole) return {first};
        }
        const int first = round_up(next_, size) % count;
        next_ = first + size;
        for (int i = 0; i < size; ++i) held_[first + i] = op.lut + i * table_slot_bytes;
        return {first, true};
    }

  private:
    static constexpr int count = table_banks * bank_bytes / table_slot_bytes;

    bool overwritten_;
    address held_[count]{};
    int next_ = 0;
};

}  // namespace npuq::ethosu
