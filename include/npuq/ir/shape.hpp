#pragma once

#include <npuq/base/small_list.hpp>
#include <npuq/base/text.hpp>

namespace npuq {

/// The limits on a model. Past one, it is refused before any work that grows with it.
namespace limits {
inline constexpr int rank = 6;
inline constexpr int operators = 16384;
inline constexpr int tensors = 65536;
inline constexpr int tensor_bytes = 1 << 28;
inline constexpr int file_bytes = 1 << 30;
inline constexpr int arena_bytes = 1 << 30;
inline constexpr int subgraphs = 128;        ///< Each use of one by a WHILE or an IF counts.
inline constexpr int nesting = 8;            ///< of WHILE and IF within each other
inline constexpr int loop_rounds = 1 << 20;  ///< of all loops in one run, which fails if it needs more
}  // namespace limits

/// The extents of a tensor, outermost first. It also holds strides, and other numbers that come one for each axis. It
/// has room for more axes than a tensor may have, since some operators split theirs.
struct shape : small_list<int, 8> {
    using small_list::small_list;

    NPUQ_PER_ISA constexpr int rank() const { return count; }

    /// The product of the extents of the axes from `first` to before `end`. It saturates at a size that no tensor may
    /// have, so it cannot overflow.
    NPUQ_PER_ISA constexpr int product(int first, int end) const {
        i64 total = 1;
        for (int i = first; i < end; ++i) total = clamp(total * items[i], -limits::file_bytes, limits::file_bytes);
        return static_cast<int>(total);
    }

    NPUQ_PER_ISA constexpr int elements() const { return product(0, count); }

    /// The extent of the axis `back` places from the end, the last being 1. Missing axes have extent 1.
    constexpr int from_end(int back) const { return back <= count ? items[count - back] : 1; }

    /// The strides of a dense tensor, in elements.
    constexpr shape strides() const {
        shape result = *this;
        int stride = 1;
        for (int i = count - 1; i >= 0; --i) {
            result.items[i] = stride;
            stride *= items[i];
        }
        return result;
    }

    /// A copy in which one axis has another extent.
    constexpr shape with(int axis, int extent) const {
        shape result = *this;
        result.items[axis] = extent;
        return result;
    }

    /// A copy with a new axis at the index `axis`.
    constexpr shape inserted(int axis, int extent) const {
        shape result = *this;
        ++result.count;
        for (int i = count; i > axis; --i) result.items[i] = items[i - 1];
        result.items[axis] = extent;
        return result;
    }

    /// A copy with one axis removed.
    constexpr shape without(int axis) const {
        shape result;
        for (int i = 0; i < count; ++i)
            if (i != axis) result.add(items[i]);
        return result;
    }

    /// Whether an index names an axis. As in TFLite, a negative one counts from the end.
    constexpr bool has_axis(int axis) const { return axis >= -count && axis < count; }

    /// Turns an index that may count from the end into one that counts from the start.
    NPUQ_PER_ISA constexpr int axis(int index) const { return index < 0 ? index + count : index; }

    template <int N>
    friend constexpr basic_text<N>& operator<<(basic_text<N>& words, const shape& extents) {
        words << '[';
        for (int i = 0; i < extents.count; ++i) words << (i == 0 ? "" : ", ") << extents.items[i];
        return words << ']';
    }
};

}  // namespace npuq
