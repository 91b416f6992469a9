#pragma once

#include <npuq/backends/cpu/vectors.hpp>

// The complex arithmetic of the Fourier transform. `complex_lanes` has a number of two int16 in each lane of a vector,
// and `complex_number` is one number of two int32 or floats. They have the same members, so the transform is written
// once.
//
// An integer factor is a fraction of 2^15 or 2^31. Each part of a product is rounded once, with halves rounded up.
// Integer sums wrap. Strides count complex numbers.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

template <simd::instruction_set Isa>
struct complex_lanes {
    using part = i16;
    static constexpr int lanes = Isa::description.lanes;

    words<Isa> bits;

    /// The stride 0 repeats one number.
    static complex_lanes load(const i16* from, int stride, int count) {
        const auto number_at = [&](int lane) {
            i32 both = 0;
            __builtin_memcpy(&both, from + 2 * lane * stride, sizeof both);
            return both;
        };
        if (stride == 1) return {Isa::load_raw(from, 4 * count)};
        if (stride == 0) return {splat<Isa>(number_at(0))};
        words<Isa> numbers{};
#pragma GCC unroll 4
        for (int lane = 0; lane < count; ++lane) numbers[lane] = number_at(lane);
        return {numbers};
    }

    void store(i16* to, int stride, int count) const {
        if (stride == 1) return Isa::store_raw(to, bits, 4 * count);
#pragma GCC unroll 4
        for (int lane = 0; lane < count; ++lane) {
            const i32 both = bits[lane];
            __builtin_memcpy(to + 2 * lane * stride, &both, sizeof both);
        }
    }

    complex_lanes operator+(complex_lanes b) const { return {as<i32>(as<u16>(bits) + as<u16>(b.bits))}; }
    complex_lanes operator-(complex_lanes b) const { return {as<i32>(as<u16>(bits) - as<u16>(b.bits))}; }

    /// The real part of this with the imaginary part of `b`.
    complex_lanes with_imaginary(complex_lanes b) const { return {bits ^ ((bits ^ b.bits) & ~0xffff)}; }
    complex_lanes conjugate() const { return with_imaginary(complex_lanes{} - *this); }
    complex_lanes swapped() const { return {shift_in<Isa, 16>(bits, bits)}; }

    /// This plus i times `b` if `Adds`, and otherwise minus that.
    template <bool Adds>
    complex_lanes with_turned(complex_lanes b) const {
        if constexpr (requires { Isa::template add_turned<Adds>(bits, bits); })
            return {Isa::template add_turned<Adds>(bits, b.bits)};
        else return Adds ? *this + b.conjugate().swapped() : *this - b.conjugate().swapped();
    }

    /// These three round down, and no sum wraps before it is halved.
    complex_lanes halved() const { return {as<i32>(as<i16>(bits) >> 1)}; }
    complex_lanes half_sum(complex_lanes b) const {
        return complex_lanes{bits ^ b.bits}.halved() + complex_lanes{bits & b.bits};
    }
    complex_lanes half_difference(complex_lanes b) const {
        return complex_lanes{bits ^ b.bits}.halved() - complex_lanes{~bits & b.bits};
    }

    complex_lanes scaled(i16 factor) const {
        const words<Isa> factors = splat<Isa>(factor << 16 | (factor & 0xffff));
        return {as<i32>(high_multiply_halves<Isa>(as<i16>(bits), as<i16>(factors)))};
    }

    /// The product with a twiddle. A part of it can be 1.42 times the larger part of this, and then wraps.
    complex_lanes rotated(complex_lanes twiddle) const {
        const words<Isa> half = splat<Isa>(1 << 14);
        const words<Isa> real = Isa::dot_halves(half, bits, twiddle.conjugate().bits);
        const words<Isa> imaginary = Isa::dot_halves(half, bits, twiddle.swapped().bits);
        return {shift_in<Isa, 16>(real << 1, imaginary >> 15)};
    }

    /// The same for a number that is too small for that.
    complex_lanes rotated_in_range(complex_lanes twiddle) const {
        if constexpr (requires { Isa::complex_product(bits, bits); }) return {Isa::complex_product(bits, twiddle.bits)};
        else return rotated(twiddle);
    }
};

template <number T>
struct complex_number {
    using part = T;
    static constexpr int lanes = 1;

    T real, imaginary;

    static complex_number load(const T* from, int /*stride*/, int /*count*/) { return {from[0], from[1]}; }

    void store(T* to, int /*stride*/, int /*count*/) const {
        to[0] = real;
        to[1] = imaginary;
    }

    complex_number operator+(complex_number b) const { return of(wide{real} + b.real, wide{imaginary} + b.imaginary); }
    complex_number operator-(complex_number b) const { return of(wide{real} - b.real, wide{imaginary} - b.imaginary); }

    complex_number with_imaginary(complex_number b) const { return {real, b.imaginary}; }
    complex_number conjugate() const { return of(real, -wide{imaginary}); }
    complex_number swapped() const { return {imaginary, real}; }

    template <bool Adds>
    complex_number with_turned(complex_number b) const {
        return Adds ? *this + b.conjugate().swapped() : *this - b.conjugate().swapped();
    }

    /// Unlike those of int16, sums of int32 wrap before they are halved, as they do in TFLite Micro.
    complex_number halved() const {
        if constexpr (std::integral<T>) return {real >> 1, imaginary >> 1};
        else return scaled(0.5F);
    }
    complex_number half_sum(complex_number b) const { return (*this + b).halved(); }
    complex_number half_difference(complex_number b) const { return (*this - b).halved(); }

    complex_number scaled(T factor) const { return rounded(wide{real} * factor, wide{imaginary} * factor); }

    complex_number rotated(complex_number twiddle) const {
        return rounded(wide{real} * twiddle.real - wide{imaginary} * twiddle.imaginary,
                       wide{real} * twiddle.imaginary + wide{imaginary} * twiddle.real);
    }
    complex_number rotated_in_range(complex_number twiddle) const { return rotated(twiddle); }

  private:
    using wide = std::conditional_t<std::integral<T>, i64, T>;

    static complex_number of(wide first, wide second) { return {static_cast<T>(first), static_cast<T>(second)}; }

    static complex_number rounded(wide first, wide second) {
        if constexpr (std::integral<T>) return of((first + (1 << 30)) >> 31, (second + (1 << 30)) >> 31);
        else return {first, second};
    }
};

NPUQ_INLINE_END

}  // namespace npuq::kernels
