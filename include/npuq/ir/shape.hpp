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
}  // namespace limits

/// Extents, outermost first; also strides and other numbers that come one for each axis. It has room for more axes
/// than a tensor may have, since some operators split theirs.
struct shape : small_list<int, 8> {
    using small_list::small_list;

    NPUQ_PER_ISA constexpr int rank() const { return count; }

    /// The product of the extents from `first` up to `end`. It saturates beyond every limit.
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
        for (int i = count - 1, stride = 1; i >= 0; stride *= items[i--]) result.items[i] = stride;
        return result;
    }

    constexpr shape with(int axis, int extent) const {
        shape result = *this;
        result.items[axis] = extent;
        return result;
    }

    constexpr shape inserted(int axis, int extent) const {
        shape result = *this;
        for (int i = result.count++; i > axis; --i) result.items[i] = items[i - 1];
        result.items[axis] = extent;
        return result;
    }

    constexpr shape without(int axis) const {
        shape result;
        for (int i = 0; i < count; ++i)
            if (i != axis) result.add(items[i]);
        return result;
    }

    constexpr bool has_axis(int axis) const { return axis >= -count && axis < count; }

    /// Negative axes count from the end.
    NPUQ_PER_ISA constexpr int axis(int index) const { return index < 0 ? index + count : index; }

    template <int N>
    friend constexpr basic_text<N>& operator<<(basic_text<N>& words, const shape& extents) {
        words << '[';
        for (int i = 0; i < extents.count; ++i) words << (i == 0 ? "" : ", ") << extents.items[i];
        return words << ']';
    }
};

}  // namespace npuq
