#pragma once

#include <npuq/base/per_isa.hpp>

#include <initializer_list>

namespace npuq {

/// Up to `Capacity` values held in place, so that it can be a template argument or outlive a constant evaluation.
/// Callers see to it that it never overflows.
template <class T, int Capacity>
struct small_list {
    T items[static_cast<unsigned>(Capacity)]{};
    int count = 0;

    constexpr small_list() = default;
    constexpr small_list(std::initializer_list<T> values) {
        for (const T& value : values) items[count++] = value;
    }

    static constexpr int capacity() { return Capacity; }
    NPUQ_PER_ISA constexpr int size() const { return count; }
    constexpr bool empty() const { return count == 0; }
    NPUQ_PER_ISA constexpr T& operator[](int i) { return items[i]; }
    NPUQ_PER_ISA constexpr const T& operator[](int i) const { return items[i]; }
    NPUQ_PER_ISA constexpr T& back() { return items[count - 1]; }
    NPUQ_PER_ISA constexpr const T& back() const { return items[count - 1]; }
    constexpr T* begin() { return items; }
    constexpr T* end() { return items + count; }
    constexpr const T* begin() const { return items; }
    constexpr const T* end() const { return items + count; }
    constexpr void add(const T& value) { items[count++] = value; }

    constexpr bool contains(const T& value) const {
        for (int i = 0; i < count; ++i)
            if (items[i] == value) return true;
        return false;
    }

    friend constexpr bool operator==(const small_list& a, const small_list& b) {
        bool equal = a.count == b.count;
        for (int i = 0; equal && i < a.count; ++i) equal = a.items[i] == b.items[i];
        return equal;
    }
};

}  // namespace npuq
