#pragma once

#include <npuq/camera/placement.hpp>
#include <npuq/camera/tensor_ref.hpp>
#include <npuq/ir/suppress.hpp>

// What the decoders share. A head is an output of a detector. It has an entry for each box or cell, and each entry has
// the same fields: coordinates, or a score for each class.
namespace npuq::camera {

/// What a decoder found. As a status it says whether its arguments were right.
struct [[nodiscard]] decoded : status {
    std::span<detection> candidates{};  ///< at the start of the caller's room, with boxes in pixels of the frame
    int dropped = 0;                    ///< how often the room was full, so that the worst candidate had to go
};

inline namespace NPUQ_ISA_NAME {

/// Some adjacent fields of each entry of a head that has passed `check`. The steps are in elements.
struct head_fields {
    const const_tensor_ref& head;
    int entries = 0;  ///< 0 if the head has another shape than was asked for
    int entry_step = 0, field_step = 0;
    int first = 0;  ///< the element that is field 0 of entry 0

    /// The same without the first `count` fields.
    head_fields after(int count) const { return {head, entries, entry_step, field_step, first + count * field_step}; }

    template <number T>
    const T* stored(int entry, int field = 0) const {
        return reinterpret_cast<const T*>(head.bytes.data()) + first + entry * entry_step + field * field_step;
    }

    float real(int entry, int field) const {
        return with_elements(head.type, [&]<class T>(T) {
            if constexpr (std::floating_point<T>) return *stored<T>(entry, field);
            else return head.scaling.dequantize(*stored<T>(entry, field));
        });
    }
};

/// A threshold as a stored number of a head, so that scores are compared as they lie.
class stored_threshold {
  public:
    /// Bisection finds the least integer that reaches the threshold, with the rounding of `dequantize` itself.
    stored_threshold(const const_tensor_ref& head, float threshold) : real_(threshold) {
        if (head.type == element_type::float32) return;
        least_ = static_cast<int>(range_of(head.type).low);
        for (int end = static_cast<int>(range_of(head.type).high) + 1; least_ < end;) {
            const int middle = least_ + (end - least_) / 2;
            if (head.scaling.dequantize(middle) >= threshold) end = middle;
            else least_ = middle + 1;
        }
    }

    /// Returns the first of an entry's `count` fields that has their greatest score, or -1 if that is below the
    /// threshold.
    int best_of(const head_fields& scores, int entry, int count) const {
        return with_elements(scores.head.type, [&]<class T>(T) {
            if constexpr (std::floating_point<T>)
                return best_of(scores.stored<T>(entry), scores.field_step, count, real_);
            else return best_of(scores.stored<T>(entry), scores.field_step, count, least_);
        });
    }

  private:
    /// It goes backwards, so that one comparison serves the threshold and lets the first of equal scores win.
    static int best_of(const auto* scores, int step, int count, auto least) {
        int best = -1;
        for (int at = (count - 1) * step; at >= 0; at -= step)
            if (scores[at] >= least) [[unlikely]] {
                least = scores[at];  // NOLINT(bugprone-narrowing-conversions)
                best = at;
            }
        return best < 0 ? best : best / step;
    }

    float real_;
    int least_ = 0;
};

/// The best candidates so far, in the order in which they were added.
class shortlist {
  public:
    explicit shortlist(std::span<detection> room) : all_(room.data()), capacity_(room.size()) {}

    std::size_t size() const { return size_; }
    detection& operator[](std::size_t index) { return all_[index]; }

    void remove(std::size_t index) {
        for (--size_; index < size_; ++index) all_[index] = all_[index + 1];
    }

    /// If the room is full, the worst candidate goes, and of equal ones the latest.
    void add(const detection& next) {
        if (size_ == capacity_) {
            ++dropped_;
            std::size_t worst = 0;
            for (std::size_t i = 1; i < size_; ++i)
                if (all_[i].score <= all_[worst].score) worst = i;
            if (next.score <= all_[worst].score) return;
            remove(worst);
        }
        all_[size_++] = next;
    }

    decoded result() const { return {status{}, {all_, size_}, dropped_}; }

  private:
    detection* all_;
    std::size_t capacity_, size_ = 0;
    int dropped_ = 0;
};

/// It is false for a box in a letterbox's border once that is clipped, and for one with an edge that is not a number.
constexpr bool has_area(const box& b) { return b.right > b.left && b.bottom > b.top; }

/// Says what is wrong with the arguments that all decoders take, if anything is.
inline status check(const const_tensor_ref& head, const placement& placed, float threshold, std::span<detection> room) {
    if (!placed) return placed;
    if (placed.picture.width <= 0 || placed.picture.height <= 0)
        return status::not_started("the placement must come from fill or place");
    if (is_nan(threshold) || threshold < 0 || threshold > 1)
        return status::not_started("the threshold must be from 0 to 1");
    if (room.empty()) return status::not_started("there must be room for a candidate");
    return check(head);
}

}  // namespace NPUQ_ISA_NAME
}  // namespace npuq::camera
