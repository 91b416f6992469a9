#pragma once

#include <npuq/backends/cpu/lowering.hpp>
#include <npuq/backends/cpu/signal/complex.hpp>
#include <npuq/ops/signal/spectrum.hpp>
#include <npuq/quant/twiddles.hpp>

// The fast Fourier transform of real numbers.
//
// A row of real numbers is read as half as many complex ones, its points. Their transform is made in passes. Before a
// pass there are several short transforms, and transform s is that of points s, s + n, s + 2n and so on, where n is
// their count. The pass joins `radix` of them at a time into one that is so many times longer. At last, `unpair` makes
// the spectrum of the real row from the transform of its points. The inverse does that step first.
//
// Integers are divided by the radix in each pass, so that they stay in range. Which radix comes when, and where results
// are rounded, is as in TFLite Micro, since every bit depends on it. The order in memory is that of Stockham's
// algorithm: each pass goes from one buffer to another, so that it reads and writes whole vectors and no pass has to
// sort.
namespace npuq::kernels {
NPUQ_INLINE_BEGIN

/// One pass: it gives `transforms` transforms of `radix * length` frequencies.
struct fourier_pass {
    int radix, length, transforms;

    /// While there are many short transforms, a vector holds one frequency of several. Later it holds several
    /// frequencies of one. The results lie in memory accordingly.
    constexpr bool across_transforms() const { return transforms > length; }
    constexpr int along_vectors() const { return across_transforms() ? transforms : length; }
};

/// Operands: input, output, twiddles, and scratch memory for the points. The twiddles are those of `unpair`, and then
/// those of each pass: for each short transform that it joins but the first, one for each frequency.
struct fourier {
    static constexpr std::string_view name = "fourier";
    static constexpr int variants = 3;              ///< int16, int32 and float
    static constexpr int radices[] = {5, 3, 2, 4};  ///< in the order of the passes

    int rows = 1, input_length = 4, points = 2;
    int passes[4]{};  ///< how many have each of the radices
    flag inverse{};
    flag whole_vectors{};  ///< no loop ends with a part of one

    template <simd::instruction_set Isa, int Variant>
    void run(const operands& memory) const {
        using complex = std::conditional_t<Variant == 0, complex_lanes<Isa>,
                                           complex_number<std::conditional_t<Variant == 1, i32, float>>>;
        using T = typename complex::part;
        const T* const twiddles = memory.get<T>(2);
        // The buffers change places in each pass, and the last must write to the output.
        const bool starts_in_output = (passes[0] + passes[1] + passes[2] + passes[3]) % 2 == 0;
        for (int row = 0; row < rows; ++row) {
            const T* const in = memory.get<T>(0) + row * input_length;
            T *const out = memory.get<T>(1) + row * 2 * (inverse ? points : points + 1), *const scratch =
                                                                                             memory.get<T>(3);
            progress<T> at{starts_in_output ? out : scratch, starts_in_output ? scratch : out,
                           twiddles + points / 2 * 2};
            if (inverse) {
                unpair<complex>(in, at.from, twiddles);
            } else {
                copy_elements<Isa>(at.from, in, input_length);
                __builtin_memset(at.from + input_length, 0, to_size(2 * points - input_length) * sizeof(T));
            }
            run_passes<complex, 0>(at);
            if (!inverse) unpair<complex>(out, out, twiddles);
            if constexpr (std::floating_point<T>)
                for (int i = 0; inverse && i < 2 * points; ++i) out[i] /= static_cast<T>(2 * points);
        }
    }

  private:
    template <number T>
    struct progress {
        T *from, *to;
        const T* twiddles;
        int length = 1;
        bool across_transforms = true;  ///< how the last pass has left its results
    };

    /// Where a frequency of a transform lies.
    struct strides {
        int frequency, transform;
    };

    /// Calls `visit(first, count)` for each vector of `total` numbers.
    template <class Complex>
    void in_vectors(int total, auto visit) const {
        for (int i = 0; i < total; i += Complex::lanes)
            visit(i, whole_vectors ? Complex::lanes : min(total - i, Complex::lanes));
    }

    template <int Divisor, class Complex>
    static Complex kept_in_range(Complex x) {
        using T = typename Complex::part;
        if constexpr (std::integral<T>) return x.scaled(std::numeric_limits<T>::max() / Divisor);
        else return x;
    }

    template <class Complex, int Index>
    void run_passes(progress<typename Complex::part>& at) const {
        for (int i = 0; i < passes[Index]; ++i) run_pass<Complex, radices[Index]>(at);
        if constexpr (Index < 3) run_passes<Complex, Index + 1>(at);
    }

    template <class Complex, int Radix, number T>
    void run_pass(progress<T>& at) const {
        const fourier_pass pass{Radix, at.length, points / (at.length * Radix)};
        const bool across = pass.across_transforms();
        const strides read = at.across_transforms ? strides{pass.transforms * Radix, 1} : strides{1, pass.length};
        const strides written = across ? strides{pass.transforms, 1} : strides{1, pass.length * Radix};
        const int read_stride = across ? 1 : read.frequency, twiddle_stride = across ? 0 : 1;
        const int between_inputs = 2 * pass.transforms * read.transform,
                  between_outputs = 2 * pass.length * written.frequency;
        for (int outer = 0; outer < (across ? pass.length : pass.transforms); ++outer) {
            const T* const from = at.from + 2 * outer * (across ? read.frequency : read.transform);
            T* const to = at.to + 2 * outer * (across ? written.frequency : written.transform);
            const T* const twiddles = at.twiddles + (across ? 2 * outer : 0);
            in_vectors<Complex>(pass.along_vectors(), [&](int first, int count) {
                Complex x[Radix];
#pragma GCC unroll 5
                for (int i = 0; i < Radix; ++i)
                    x[i] = kept_in_range<Radix>(
                        Complex::load(from + 2 * first * read_stride + i * between_inputs, read_stride, count));
#pragma GCC unroll 5
                for (int i = 1; i < Radix; ++i)
                    x[i] = x[i].rotated_in_range(Complex::load(
                        twiddles + 2 * (first * twiddle_stride + (i - 1) * pass.length), twiddle_stride, count));
                butterfly(x);
#pragma GCC unroll 5
                for (int i = 0; i < Radix; ++i) x[i].store(to + 2 * first + i * between_outputs, 1, count);
            });
        }
        at = {at.to, at.from, at.twiddles + 2 * (Radix - 1) * pass.length, pass.length * Radix, across};
    }

    /// Replaces a few numbers by their own transform. Frequencies k and Radix - k share an even and an odd half, and
    /// are the even one plus and minus i times the odd one.
    template <class Complex, int Radix>
    void butterfly(Complex (&x)[Radix]) const {
        using T = typename Complex::part;
        const auto set_pair = [&](int k, Complex even, Complex odd) {
            x[k] = even.template with_turned<true>(odd);
            x[Radix - k] = even.template with_turned<false>(odd);
        };
        // The transform turns clockwise, and its inverse the other way.
        const auto directed = [&](T sine) { return inverse ? sine : static_cast<T>(-sine); };
        constexpr auto once = real::twiddle<T>(2 * std::numbers::pi / Radix),
                       twice = real::twiddle<T>(4 * std::numbers::pi / Radix);
        const Complex first = x[0];
        if constexpr (Radix == 2) {
            x[0] = first + x[1];
            x[1] = first - x[1];
        } else if constexpr (Radix == 3) {
            const Complex sum = x[1] + x[2];
            set_pair(1, first - sum.halved(), (x[1] - x[2]).scaled(directed(once.sine)));
            x[0] = first + sum;
        } else if constexpr (Radix == 4) {
            const Complex evens = first + x[2], odds = x[1] + x[3];
            set_pair(1, first - x[2], inverse ? x[1] - x[3] : x[3] - x[1]);
            x[0] = evens + odds;
            x[2] = evens - odds;
        } else {
            const Complex sums[] = {x[1] + x[4], x[2] + x[3]}, differences[] = {x[1] - x[4], x[2] - x[3]};
            set_pair(1, first + sums[0].scaled(once.cosine) + sums[1].scaled(twice.cosine),
                     differences[0].scaled(directed(once.sine)) + differences[1].scaled(directed(twice.sine)));
            set_pair(2, first + sums[0].scaled(twice.cosine) + sums[1].scaled(once.cosine),
                     differences[0].scaled(directed(twice.sine)) - differences[1].scaled(directed(once.sine)));
            x[0] = first + sums[0] + sums[1];
        }
    }

    /// Leads from the transform of the points to the spectrum of the real row, or back, and may work in place.
    /// Frequencies k and `points - k` of the one give the same two of the other.
    template <class Complex, number T>
    void unpair(const T* from, T* to, const T* twiddles) const {
        // Frequencies 0 and `points` of the spectrum are real, and share frequency 0 of the points.
        const Complex lowest = Complex::load(from, 0, 1), zero{};
        if (inverse) {
            const Complex highest = Complex::load(from + 2 * points, 0, 1);
            kept_in_range<2>((lowest + highest).with_imaginary((lowest - highest).swapped())).store(to, 1, 1);
        } else {
            const Complex both = kept_in_range<2>(lowest);
            (both + both.swapped()).with_imaginary(zero).store(to, 1, 1);
            (both - both.swapped()).with_imaginary(zero).store(to + 2 * points, 1, 1);
        }
        in_vectors<Complex>(points / 2, [&](int first, int count) {
            const int up = 2 * (first + 1), down = 2 * points - up;
            const Complex low = kept_in_range<2>(Complex::load(from + up, 1, count));
            const Complex high = kept_in_range<2>(Complex::load(from + down, -1, count).conjugate());
            const Complex even = low + high, odd = (low - high).rotated(Complex::load(twiddles + 2 * first, 1, count));
            // The middle frequency is in both stores, and the second one counts.
            (inverse ? even + odd : even.half_sum(odd)).store(to + up, 1, count);
            (inverse ? (even - odd).conjugate() : even.with_imaginary(odd).half_difference(odd.with_imaginary(even)))
                .store(to + down, -1, count);
        });
    }
};

NPUQ_INLINE_END

/// The bits of a twiddle's cosine and sine.
template <number T>
constexpr void add_twiddle(list<i64>& table, double angle) {
    const auto [cosine, sine] = real::twiddle<T>(angle);
    for (const T part : {cosine, sine}) table.add(bits_as<std::conditional_t<sizeof(T) == 2, i16, i32>>(part));
}

template <bool Inverse>
constexpr void lower(const op::signal_fourier<Inverse>& op, const call& c, const lowering& to) {
    const element_type type = c.input().type;
    const int variant = type == element_type::int16 ? 0 : type == element_type::int32 ? 1 : 2;
    const int row = c.input().shape.back(), points = op.fft_length / 2;
    fourier k{.rows = c.input().elements() / row, .input_length = row, .points = points, .inverse = Inverse};
    int rest = points;
    for (int index = 3; index >= 0; --index)
        for (; rest % fourier::radices[index] == 0; rest /= fourier::radices[index]) ++k.passes[index];

    // The last bit of an angle can decide how its twiddle rounds, so these products and quotients keep their order.
    constexpr double half_turn = Inverse ? std::numbers::pi : -std::numbers::pi;
    constexpr void (*adders[])(list<i64>&, double) = {add_twiddle<i16>, add_twiddle<i32>, add_twiddle<float>};
    list<i64> twiddles;
    for (int i = 1; i <= points / 2; ++i)
        adders[variant](twiddles, half_turn * (static_cast<double>(i) / points + 0.5));
    k.whole_vectors = points / 2 % to.unit.lanes == 0;
    for (int index = 0, length = 1; const int radix : fourier::radices)
        for (int left = k.passes[index++]; left > 0; --left, length *= radix) {
            const fourier_pass pass{radix, length, points / (length * radix)};
            k.whole_vectors = k.whole_vectors && pass.along_vectors() % to.unit.lanes == 0;
            for (int i = 1; i < radix; ++i)
                for (int frequency = 0; frequency < length; ++frequency)
                    adders[variant](twiddles, 2 * half_turn * (i * frequency * pass.transforms) / points);
        }

    const address table = to.plan.constant(twiddles, bytes_of(type));
    to.add_step(k, {to.input().at, to.output().at, table, to.plan.scratch(op.fft_length * bytes_of(type))}, variant);
}

}  // namespace npuq::kernels
