#pragma once

#include <initializer_list>
#include <utility>

namespace npuq {

/// A growing array with `int` indices. In constant evaluation it takes about half the time and memory of
/// std::vector, whose every step passes through several calls. For the same reason its loops use raw pointers, and
/// cast where other code would call std::move or std::swap.
template <class T>
class list {
  public:
    constexpr list() = default;
    constexpr explicit list(int size, const T& value = {}) { resize(size, value); }
    constexpr list(std::initializer_list<T> values) { append(values); }
    constexpr list(const list& other) { append(other); }
    constexpr list(list&& other) noexcept { swap(other); }
    constexpr list& operator=(list other) noexcept {
        swap(other);
        return *this;
    }
    constexpr ~list() { delete[] items_; }

    constexpr int size() const { return size_; }
    constexpr bool empty() const { return size_ == 0; }
    constexpr T& operator[](int i) { return items_[i]; }
    constexpr const T& operator[](int i) const { return items_[i]; }
    constexpr T& back() { return items_[size_ - 1]; }
    constexpr const T& back() const { return items_[size_ - 1]; }
    constexpr T* begin() { return items_; }
    constexpr T* end() { return items_ + size_; }
    constexpr const T* begin() const { return items_; }
    constexpr const T* end() const { return items_ + size_; }

    /// Appends `value` and returns its index.
    constexpr int add(T value) {
        if (size_ == capacity_) reserve(2 * capacity_ + 4);
        items_[size_] = static_cast<T&&>(value);
        return size_++;
    }

    /// Appends every element of another container.
    constexpr void append(const auto& values) {
        reserve_more(static_cast<int>(values.size()));
        for (const T& value : values) items_[size_++] = value;
    }

    /// Shrinks the list, or grows it with copies of `value`. That is passed by value so that it may be one of the
    /// items, and so that filling compiles to memset.
    constexpr void resize(int size, T value = {}) {  // NOLINT(performance-unnecessary-value-param)
        reserve_more(size - size_);
        for (T *item = items_ + size_, *end = items_ + size; item < end; ++item) *item = value;
        size_ = size;
    }

    constexpr void reserve(int capacity) {
        if (capacity <= capacity_) return;
        T* larger = new T[static_cast<unsigned>(capacity)];
        for (int i = 0; i < size_; ++i) larger[i] = static_cast<T&&>(items_[i]);
        delete[] items_;
        items_ = larger;
        capacity_ = capacity;
    }

    /// Puts `value` before the item at `index`.
    constexpr void insert(int index, T value) {
        add({});
        for (int i = size_ - 1; i > index; --i) items_[i] = static_cast<T&&>(items_[i - 1]);
        items_[index] = static_cast<T&&>(value);
    }

    /// Removes `count` items from `index` on, and keeps the order of the rest.
    constexpr void erase(int index, int count = 1) {
        size_ -= count;
        for (int i = index; i < size_; ++i) items_[i] = static_cast<T&&>(items_[i + count]);
    }

    /// Makes an empty list stand for items that lie elsewhere, for code that has no heap. From then on it must not grow
    /// or be destroyed.
    constexpr void borrow(T* items, int size) {
        items_ = items;
        size_ = capacity_ = size;
    }

    constexpr void clear() { size_ = 0; }

    constexpr bool contains(const T& value) const {
        for (int i = 0; i < size_; ++i)
            if (items_[i] == value) return true;
        return false;
    }

    friend constexpr bool operator==(const list& a, const list& b) {
        bool equal = a.size_ == b.size_;
        for (int i = 0; equal && i < a.size_; ++i) equal = a.items_[i] == b.items_[i];
        return equal;
    }

  private:
    /// Makes room for `count` more items. A list that must grow gets room for at least twice its size.
    constexpr void reserve_more(int count) {
        if (size_ + count > capacity_) reserve(count > size_ ? size_ + count : 2 * size_);
    }

    constexpr void swap(list& other) noexcept {
        T* const items = items_;
        const int size = size_;
        const int capacity = capacity_;
        items_ = other.items_;
        size_ = other.size_;
        capacity_ = other.capacity_;
        other.items_ = items;
        other.size_ = size;
        other.capacity_ = capacity;
    }

    T* items_ = nullptr;
    int size_ = 0;
    int capacity_ = 0;
};

}  // namespace npuq
