#pragma once

#include <npuq/backends/cpu/simd/unit.hpp>

#include <arm_mve.h>

namespace npuq::simd::inline NPUQ_ISA_NAME {

/// The vectors of Cortex-M55 and M85. Their float instructions are optional. unit.hpp describes the
/// primitives that every instruction set has.
///
/// There are eight registers, and both compilers reorder a tile until it spills, which nearly doubles its
/// instructions. So the steps of the inner loops are volatile, and stay in the order of the source. They
/// write only to local variables: GCC takes any other output to change all memory, and forgets a kernel's constants.
struct helium {
    static constexpr unit description{.lanes = 4, .registers = 8, .sums_across = true};

    using words [[gnu::vector_size(16)]] = i32;

    static words splat(i32 value) { return as_words(vdupq_n_s32(value)); }

    static words load_raw(const void* from, int bytes) {
        const auto* start = static_cast<const i8*>(from);
        return as_words(bytes == 16 ? vldrbq_s8(start) : vldrbq_z_s8(start, vctp8q(static_cast<u32>(bytes))));
    }
    static void store_raw(void* to, words values, int bytes) {
        if (bytes == 16) vstrbq_s8(static_cast<i8*>(to), as_s8(values));
        else vstrbq_p_s8(static_cast<i8*>(to), as_s8(values), vctp8q(static_cast<u32>(bytes)));
    }

    static words load(const i8* from, int count) {
        return as_words(count == 4 ? vldrbq_s32(from) : vldrbq_z_s32(from, mask_of_first(count)));
    }
    static words load(const u8* from, int count) {
        return as_words(count == 4 ? vldrbq_u32(from) : vldrbq_z_u32(from, mask_of_first(count)));
    }
    static words load(const i16* from, int count) {
        return as_words(count == 4 ? vldrhq_s32(from) : vldrhq_z_s32(from, mask_of_first(count)));
    }

    /// Saturates each lane to the range of T. Only its bottom holds the result, which is all that a store takes. A step
    /// is saved if each lane is known to fit in 16 bits.
    template <std::integral T>
    static words saturated(words values, bool fits_halves = false) {
        if (sizeof(T) < 4 && !fits_halves) asm("vqmovnb.s32 %q0, %q0" : "+w"(values));
        if constexpr (std::same_as<T, i8>) asm("vqmovnb.s16 %q0, %q0" : "+w"(values));
        if constexpr (std::same_as<T, u8>) asm("vqmovunb.s16 %q0, %q0" : "+w"(values));
        return values;
    }

    /// Stores the bottom of each of the first `count` lanes.
    template <std::integral T>
    static void store_bottoms(T* to, words values, int count) {
        if constexpr (sizeof(T) == 4) {
            store_raw(to, values, 4 * count);
        } else if constexpr (sizeof(T) == 2) {
            if (count == 4) vstrhq_s32(to, as_s32(values));
            else vstrhq_p_s32(to, as_s32(values), mask_of_first(count));
        } else {
            auto* bytes = reinterpret_cast<i8*>(to);
            if (count == 4) vstrbq_s32(bytes, as_s32(values));
            else vstrbq_p_s32(bytes, as_s32(values), mask_of_first(count));
        }
    }

    template <std::integral T>
    static void store(T* to, words values, int count) {
        store_bottoms(to, saturated<T>(values), count);
    }

    static words high_multiply(words a, words b) { return as_words(vqrdmulhq_s32(as_s32(a), as_s32(b))); }
    static words high_multiply_halves(words a, words b) { return as_words(vqrdmulhq_s16(as_s16(a), as_s16(b))); }
    static words high_multiply_down(words a, words b) { return as_words(vqdmulhq_s32(as_s32(a), as_s32(b))); }
    static words shift_half_up(words x, words count) { return as_words(vrshlq_s32(as_s32(x), as_s32(-count))); }

    /// The high multiply, with a number added to its result.
    static words high_multiply_plus(words a, words b, i32 number) {
        return as_words(vqrdmlashq_n_s32(as_s32(a), as_s32(b), number));
    }

    static words saturated_plus(words x, i32 number) { return as_words(vqaddq_n_s32(as_s32(x), number)); }

    /// npuq::shift_half_up, saturated to 32 bits.
    static i32 saturated_shift(i64 x, int shift) {
        asm("sqrshrl %Q0, %R0, #64, %1\n\tsqshll %Q0, %R0, #32" : "+&r"(x) : "r"(shift));
        return static_cast<i32>(x >> 32);
    }

    static words less_in_halves(words x, int number) {
        return as_words(reinterpret_cast<packed_halves>(x) - static_cast<u16>(number));
    }

    static words load_halves(const i8* from, int zero_point) {
        const int16x8_t wide = vldrbq_s16(from);
        return as_words(zero_point == 0 ? wide : vsubq_n_s16(wide, static_cast<i16>(zero_point)));
    }

    static words dot_halves(words sums, words a, words b) {
        return sums + as_words(vmullbq_int_s16(as_s16(a), as_s16(b))) + as_words(vmulltq_int_s16(as_s16(a), as_s16(b)));
    }

    template <int Bits>
    static words shift_in(words older, words newest) {
        return as_words(vsriq_n_s32(as_s32(newest << (32 - Bits)), as_s32(older), Bits));
    }

    static words plus(words x, i32 number) { return as_words(vaddq_n_s32(as_s32(x), number)); }

    /// `x * number`, and that added to `sums`. Both wrap.
    static words times(words x, i32 number) { return as_words(vmulq_n_s32(as_s32(x), number)); }
    static words add_times(words sums, words x, i32 number) {
        return as_words(vmlaq_n_s32(as_s32(sums), as_s32(x), number));
    }

    static i32 sum_of_words(words x) { return vaddvq_s32(as_s32(x)); }
    static i32 least_word(words x) { return vminvq_s32(0x7fffffff, as_s32(x)); }

    static i32 in_register(i32 number) {
        asm("" : "+r"(number));
        return number;
    }

    static words in_register(words value) {
        asm volatile("" : "+w"(value) : : "memory");
        return value;
    }

    /// Loads `from[indices[lane]]` into each lane.
    static words gather(const i32* from, words indices) {
        return as_words(vldrwq_gather_shifted_offset_s32(from, reinterpret_cast<uint32x4_t>(indices)));
    }

    /// The halves 0, `step`, `2 * step` and so on.
    static words multiples(int step) {
        return as_words(packed_halves{0, 1, 2, 3, 4, 5, 6, 7} * static_cast<u16>(step));
    }

    /// Stores the bottom of each half as element `offsets[half]` of an array of T, and advances `to` by some bytes.
    template <std::integral T>
    static void scatter(u8*& to, words offsets, words halves, int advance) {
        const auto places = reinterpret_cast<uint16x8_t>(offsets), values = reinterpret_cast<uint16x8_t>(halves);
        if constexpr (sizeof(T) == 1) vstrbq_scatter_offset_u16(to, places, values);
        else vstrhq_scatter_shifted_offset_u16(reinterpret_cast<u16*>(to), places, values);
        move(to, advance);
    }

    /// These two make a vector of four numbers that are in scalar registers.
    static words lower_pair(i32 first, i32 second) {
        words value;
        asm volatile("vmov %e0, %1, %2" : "=w"(value) : "r"(first), "r"(second));
        return value;
    }
    static words with_upper_pair(words value, i32 third, i32 fourth) {
        asm volatile("vmov %f0, %1, %2" : "+w"(value) : "r"(third), "r"(fourth));
        return value;
    }

    /// Keeps pointers out of the registers that so many words of sums will need. A sum can only be in an even register,
    /// and GCC would otherwise give some of those away, and move values about in every step. Its choices are erratic,
    /// so six sums get all eight.
    template <int Words>
    static void make_room_for_sums() {
        if constexpr (Words <= 4) asm volatile("" : : : "r0", "r8", "r10", "r12");
        else if constexpr (Words <= 6) asm volatile("" : : : "r0", "r2", "r4", "r6", "r8", "r10", "r12", "lr");
    }

    /// Loads a whole vector from any address. This and the next two then advance `at` by some bytes.
    static words take(const u8*& at, int advance = 16) { return taken(load_raw(at, 16), at, advance); }

    /// Loads `count` elements of type T, one to a half.
    template <std::integral T>
    static words take_halves(const u8*& at, int count, int advance) {
        const auto* from = reinterpret_cast<const T*>(at);
        if constexpr (sizeof(T) > 1) return taken(load_raw(from, 2 * count), at, advance);
        else if constexpr (std::same_as<T, u8>)
            return taken(as_words(count == 8 ? vldrbq_u16(from) : vldrbq_z_u16(from, vctp16q(static_cast<u32>(count)))),
                         at, advance);
        else
            return taken(as_words(count == 8 ? vldrbq_s16(from) : vldrbq_z_s16(from, vctp16q(static_cast<u32>(count)))),
                         at, advance);
    }

    /// Stores the bottom of each of the first `count` lanes as a T. Whole lanes may go to any address.
    template <std::integral T>
    static void put(u8*& at, words values, int count, int advance) {
        store_bottoms(reinterpret_cast<T*>(at), values, count);
        move(at, advance);
    }

    /// Advances a pointer out of the compiler's sight, so that the access before it does so for nothing. GCC would
    /// otherwise compute each address from the first, in an instruction and a register of its own.
    template <class T>
    static void move(T*& at, int advance) {
        T* moved = at + advance;
        asm volatile("" : "+r"(moved));
        at = moved;
    }

    /// Has a value computed by this point, and not before the one that came before it.
    static words in_order(words value) {
        asm volatile("" : "+w"(value));
        return value;
    }

    /// Sums all the products of two vectors, which hold bytes if `Bytes` and otherwise halves. The result replaces
    /// `sum` if `Starts`, and is otherwise added to it.
    template <bool Bytes, bool Starts, std::signed_integral Sum>
    static void sum_across(Sum& total, words a, words b) {
        Sum sum = Starts ? 0 : total;
        if constexpr (sizeof(Sum) == 8 && Starts)
            asm volatile("vmlaldav.s16 %Q0, %R0, %q1, %q2" : "=r"(sum) : "w"(a), "w"(b));
        else if constexpr (sizeof(Sum) == 8)
            asm volatile("vmlaldava.s16 %Q0, %R0, %q1, %q2" : "+r"(sum) : "w"(a), "w"(b));
        else if constexpr (Starts)
            asm volatile("vmladav.s%c3 %0, %q1, %q2" : "=Te"(sum) : "w"(a), "w"(b), "n"(Bytes ? 8 : 16));
        else asm volatile("vmladava.s%c3 %0, %q1, %q2" : "+Te"(sum) : "w"(a), "w"(b), "n"(Bytes ? 8 : 16));
        total = sum;
    }

#if __ARM_FEATURE_MVE & 2
    using floats [[gnu::vector_size(16)]] = float;

    static floats multiply_add(floats sums, floats a, floats b) {
        asm volatile("vfma.f32 %q0, %q1, %q2" : "+w"(sums) : "w"(a), "w"(b));
        return sums;
    }

    /// One factor can come from a scalar register, which saves a vector register.
    static floats multiply_add(floats sums, floats a, float b) {
        asm volatile("vfma.f32 %q0, %q1, %2" : "+w"(sums) : "w"(a), "r"(bits_as<u32>(b)));
        return sums;
    }

    /// GCC converts generic vectors lane by lane.
    static floats to_floats(words x) { return reinterpret_cast<floats>(vcvtq_f32_s32(as_s32(x))); }
    static words truncated(floats x) { return as_words(vcvtq_s32_f32(reinterpret_cast<float32x4_t>(x))); }

    /// GCC compares generic vectors of floats lane by lane.
    static floats if_greater(floats a, floats b, floats then, floats otherwise) {
#ifdef __clang__
        // If Clang 19 sees one number in every lane of `a`, it asks whether `b` is less. That holds for not-a-number
        // too.
        asm("" : "+w"(a));
#endif
        const auto native = [](floats x) { return reinterpret_cast<float32x4_t>(x); };
        return reinterpret_cast<floats>(vpselq_f32(native(then), native(otherwise), vcmpgtq_f32(native(a), native(b))));
    }
#endif

    /// Adds all the products of two vectors of unsigned lanes to a sum.
    static u64 sum_unsigned_products(u64 sum, words a, words b) {
        return vmlaldavaq_u32(sum, reinterpret_cast<uint32x4_t>(a), reinterpret_cast<uint32x4_t>(b));
    }

    /// These two take each lane as a complex number, as signal/complex.hpp explains. The product saturates.
    static words complex_product(words a, words b) {
        const int16x8_t real = vqrdmlsdhq_s16(vuninitializedq_s16(), as_s16(a), as_s16(b));
        return as_words(vqrdmladhxq_s16(real, as_s16(a), as_s16(b)));
    }
    template <bool Adds>
    static words add_turned(words a, words b) {
        return as_words(Adds ? vcaddq_rot90_s16(as_s16(a), as_s16(b)) : vcaddq_rot270_s16(as_s16(a), as_s16(b)));
    }

    static bool lacks(words a, words b) { return vminvq_u32(1, reinterpret_cast<uint32x4_t>(a & b)) == 0; }

    /// Loads and stores rows of `length` bytes that start `pitch` apart in memory, and are adjacent in a vector.
    class spacing {
      public:
        static constexpr int reach = 256;  ///< The rows must lie within so many bytes.

        spacing(int rows, int length, int pitch) : mask_(vctp8q(static_cast<u32>(rows * length))) {
            for (int i = 0; i < 16; ++i) offsets_[i] = static_cast<u8>(i / length * pitch + i % length);
        }

        words load(const u8* from) const {
            return as_words(vldrbq_gather_offset_z_u8(from, vldrbq_u8(offsets_), mask_));
        }
        void store(u8* to, words values) const {
            vstrbq_scatter_offset_p_u8(to, vldrbq_u8(offsets_), reinterpret_cast<uint8x16_t>(values), mask_);
        }

      private:
        u8 offsets_[16];
        mve_pred16_t mask_;
    };

    struct byte_table {
        const u8* entries;

        words operator()(words indices) const {
            return as_words(vldrbq_gather_offset_u8(entries, reinterpret_cast<uint8x16_t>(indices)));
        }
    };

  private:
    using packed_halves [[gnu::vector_size(16)]] = u16;

    static words taken(words value, const u8*& at, int advance) {
        move(at, advance);
        return in_order(value);
    }

    /// The predicate that selects the first `count` lanes.
    static mve_pred16_t mask_of_first(int count) { return vctp32q(static_cast<u32>(count)); }
    static words as_words(auto vector) { return reinterpret_cast<words>(vector); }
    static int8x16_t as_s8(words w) { return reinterpret_cast<int8x16_t>(w); }
    static int16x8_t as_s16(words w) { return reinterpret_cast<int16x8_t>(w); }
    static int32x4_t as_s32(words w) { return reinterpret_cast<int32x4_t>(w); }
};

}  // namespace npuq::simd::inline NPUQ_ISA_NAME
