#pragma once

#include <npuq/cpu/simd/portable.hpp>

#if defined(__AVX512VNNI__) && defined(__AVX512BW__) && defined(__AVX512VL__)
#include <npuq/cpu/simd/avx512.hpp>
#define NPUQ_NATIVE_SIMD avx512
#elif defined(__AVXVNNI__)
#include <npuq/cpu/simd/avx2.hpp>
#define NPUQ_NATIVE_SIMD avx2<true>
#elif defined(__AVX2__)
#include <npuq/cpu/simd/avx2.hpp>
#define NPUQ_NATIVE_SIMD avx2<false>
#else
#define NPUQ_NATIVE_SIMD portable
#endif

namespace npuq::simd {

/// The best instruction set that the compiler's flags allow. It is a template argument of every kernel, so source
/// files built with different flags share no kernel.
using native = NPUQ_NATIVE_SIMD;

}  // namespace npuq::simd

#undef NPUQ_NATIVE_SIMD
