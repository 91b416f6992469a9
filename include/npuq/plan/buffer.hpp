#pragma once

#include <npuq/ir/operand.hpp>
#include <npuq/ir/tensor_info.hpp>

// A buffer is bytes in one region of a running model. Lowering makes buffers, and addresses name a buffer and an offset
// in it. Only when all work is scheduled does each buffer get its own offset in its region.
namespace npuq::plan {

/// The memories of a running model. They are the NPU's regions of the same numbers. Buffers of the caller follow.
enum class region : int { constants, arena, fast, state };
inline constexpr int region_count = 4;

struct buffer {
    region where = region::arena;
    int bytes = 0;  ///< of a constant buffer, exact only once it is encoded
    byte_view name{};
    int offset = 0;          ///< in its region, once it is placed
    int node = -1;           ///< the operator whose constants it holds, or whose lowering made it
    int rolling_rows = 0;    ///< of a rolling buffer, which holds each row at its number modulo this
    bool is_staged = false;  ///< a DMA fills it with a constant
};

/// An input or an output of the model.
struct io_tensor {
    address at;
    tensor_info tensor;
};

/// The position of the input or output that has this name, or else their count.
constexpr int find_by_name(const auto& io, std::string_view name) {
    int index = 0;
    while (index < io.size() && !io[index].tensor.alias.spells(name) && !io[index].tensor.name.spells(name)) ++index;
    return index;
}

/// What state holds before the first run: a constant, or else one byte again and again.
struct initial_state {
    address at;
    int bytes = 0;
    address constant;
    u8 filler = 0;
};

/// The times during which a buffer holds data, both included. Task i runs at time i + 1.
struct lifetime {
    static constexpr int never = 1 << 30;

    int first = never;
    int last = -1;

    constexpr bool used() const { return first <= last; }
    constexpr bool meets(lifetime other) const { return first <= other.last && other.first <= last; }
    constexpr void touch(int time) {
        first = min(first, time);
        last = max(last, time);
    }
};

/// Lets a buffer overlap one that dies while it is born.
struct overlap {
    int buffer = -1;
    i64 below = 0, above = 0;  ///< it must start at least so far below that one's start, or so far above it
    bool or_exactly = false;   ///< or just where that one does
};

/// The bytes that a buffer takes of a region, and for how long.
struct allocation {
    int buffer = 0;
    i64 bytes = 0;
    lifetime live{};
    i64 offset = 0;
    overlap overlaps{};

    /// What it saves by overlapping.
    constexpr i64 shared_bytes() const {
        return overlaps.buffer < 0 ? 0 : bytes - (overlaps.or_exactly ? 0 : overlaps.below);
    }
};

}  // namespace npuq::plan
