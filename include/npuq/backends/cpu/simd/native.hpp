#pragma once

#include <npuq/backends/cpu/simd/portable.hpp>

#if defined(__AVX512VNNI__) && defined(__AVX512BW__) && defined(__AVX512VL__)
#include <npuq/backends/cpu/simd/avx512.hpp>
#if defined(__AVX512VBMI__) && defined(__AVX512VBMI2__)
#define NPUQ_NATIVE_SIMD avx512<true>
#else
#define NPUQ_NATIVE_SIMD avx512<false>
#endif
#elif defined(__AVXVNNI__)
#include <npuq/backends/cpu/simd/avx2.hpp>
#define NPUQ_NATIVE_SIMD avx2<true>
#elif defined(__AVX2__)
#include <npuq/backends/cpu/simd/avx2.hpp>
#define NPUQ_NATIVE_SIMD avx2<false>
#elif defined(__ARM_FEATURE_MVE)
#include <npuq/backends/cpu/simd/helium.hpp>
#define NPUQ_NATIVE_SIMD helium
#elif defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD)
#include <npuq/backends/cpu/simd/neon.hpp>
#define NPUQ_NATIVE_SIMD neon<true>
#elif defined(__aarch64__) && defined(__ARM_NEON)
#include <npuq/backends/cpu/simd/neon.hpp>
#define NPUQ_NATIVE_SIMD neon<false>
#elif defined(__ARM_FEATURE_SIMD32) && !defined(__ARM_NEON)
#include <npuq/backends/cpu/simd/dsp.hpp>
#define NPUQ_NATIVE_SIMD dsp
#else
#define NPUQ_NATIVE_SIMD portable
#endif

namespace npuq::simd {

/// The best instruction set that the compiler's flags allow.
using native = NPUQ_NATIVE_SIMD;

}  // namespace npuq::simd

#undef NPUQ_NATIVE_SIMD
