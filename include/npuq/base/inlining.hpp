#pragma once

// A kernel is fast only once all of it is inlined where its parameters are constants. GCC's `flatten` does that.
// Clang's reaches only one call deep, so the code of kernels stands between these two macros, which mark every function
// there as `always_inline`.
#ifdef __clang__
#define NPUQ_INLINE_BEGIN _Pragma("clang attribute push(__attribute__((always_inline)), apply_to = function)")
#define NPUQ_INLINE_END _Pragma("clang attribute pop")
#else
#define NPUQ_INLINE_BEGIN
#define NPUQ_INLINE_END
#endif
