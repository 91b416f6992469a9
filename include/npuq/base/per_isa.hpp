#pragma once

// Lets source files with different instruction-set flags be linked together.
//
// The linker keeps one copy of each inline function, from whichever file it meets first, and that copy may hold
// instructions which the callers in another file cannot run. So every function that a running model calls has the
// flags in its symbol, in one of three ways: it is in the inline namespace NPUQ_ISA_NAME, it is a template of an
// instruction set or of a target, or it is marked NPUQ_PER_ISA. Types that source files pass to each other, such as
// tensors and jobs, keep their names.

// NPUQ_BIT is 1 for a macro that is defined as 1, and otherwise 0. Only a 1 pastes into the name of the macro
// below, whose comma moves the 1 that follows it into second place.
#define NPUQ_COMMA_IF_1 ,
#define NPUQ_SECOND(first, second, ...) second
#define NPUQ_SECOND_OF(...) NPUQ_SECOND(__VA_ARGS__)
#define NPUQ_BIT(value) NPUQ_SECOND_OF(NPUQ_COMMA_IF_##value 1, 0, 0)

// NPUQ_JOIN pastes eight tokens and NPUQ_STRING quotes one. Each goes through a second macro, so that its arguments are
// expanded first.
#define NPUQ_PASTE(a, b, c, d, e, f, g, h) a##b##c##d##e##f##g##h
#define NPUQ_JOIN(...) NPUQ_PASTE(__VA_ARGS__)
#define NPUQ_SPELL(name) #name
#define NPUQ_STRING(name) NPUQ_SPELL(name)

// NPUQ_BITS makes one token of eight binary digits from eight feature macros.
#define NPUQ_BITS(a, b, c, d, e, f, g, h) \
    NPUQ_JOIN(NPUQ_BIT(a), NPUQ_BIT(b), NPUQ_BIT(c), NPUQ_BIT(d), NPUQ_BIT(e), NPUQ_BIT(f), NPUQ_BIT(g), NPUQ_BIT(h))

// The name has a digit for each extension whose instructions a compiler may choose by itself, or a kernel may ask for.
#if defined(__x86_64__) || defined(__i386__)

#define NPUQ_ISA_NAME                                                                                                  \
    NPUQ_JOIN(                                                                                                         \
        x86_, NPUQ_BITS(__SSE__, __SSE2__, __SSE3__, __SSSE3__, __SSE4_1__, __SSE4_2__, __SSE4A__, __POPCNT__),        \
        NPUQ_BITS(__LZCNT__, __BMI__, __BMI2__, __MOVBE__, __TBM__, __XOP__, __FMA4__, __APX_F__),                     \
        NPUQ_BITS(__AVX__, __AVX2__, __FMA__, __F16C__, __GFNI__, __AVXVNNI__, __AVXVNNIINT8__, __AVXVNNIINT16__),     \
        NPUQ_BITS(__AVX512F__, __AVX512VL__, __AVX512BW__, __AVX512DQ__, __AVX512CD__, __AVX512VNNI__, __AVX512VBMI__, \
                  __AVX512VBMI2__),                                                                                    \
        NPUQ_BITS(__AVX512IFMA__, __AVX512BITALG__, __AVX512VPOPCNTDQ__, __AVX512BF16__, __AVX512FP16__, __AVXIFMA__,  \
                  __AVX10_1__, __AVX10_2__),                                                                           \
        , )

#elif defined(__ARM_ARCH)

// These two features are sets of bits, which the compilers spell differently.
#ifndef __ARM_FP
#define NPUQ_ARM_FLOATS _soft
#elif __ARM_FP & 8
#define NPUQ_ARM_FLOATS _double
#else
#define NPUQ_ARM_FLOATS _single
#endif

#ifndef __ARM_FEATURE_MVE
#define NPUQ_ARM_HELIUM _
#elif __ARM_FEATURE_MVE & 2
#define NPUQ_ARM_HELIUM _mvefp_
#else
#define NPUQ_ARM_HELIUM _mve_
#endif

#define NPUQ_ISA_NAME                                                                                                 \
    NPUQ_JOIN(                                                                                                        \
        armv, __ARM_ARCH, NPUQ_ARM_FLOATS, NPUQ_ARM_HELIUM,                                                           \
        NPUQ_BITS(__thumb__, __thumb2__, __ARM_FEATURE_DSP, __ARM_FEATURE_IDIV, __ARM_FEATURE_FMA, __ARM_NEON,        \
                  __ARM_FEATURE_QRDMX, __ARM_FEATURE_DOTPROD),                                                        \
        NPUQ_BITS(__ARM_FEATURE_MATMUL_INT8, __ARM_FEATURE_FP16_SCALAR_ARITHMETIC, __ARM_FEATURE_COMPLEX,             \
                  __ARM_FEATURE_SHA3, __ARM_FEATURE_SVE, __ARM_FEATURE_SVE2, __ARM_FEATURE_MOPS, __ARM_FEATURE_CSSC), \
        , )

#else

#define NPUQ_ISA_NAME other_isa

#endif

/// Puts the flags in the symbol of a function, and changes no code. On a type it would also rename the variables of
/// that type, which linker scripts may mention, so types go in the inline namespace instead.
#define NPUQ_PER_ISA [[gnu::abi_tag(NPUQ_STRING(NPUQ_ISA_NAME))]]

// A later `namespace npuq::kernels` reopens this one. Clang leaves the flags out of its symbols then, so a kernel
// either stands after NPUQ_INLINE_BEGIN, where it has no symbols, or spells the namespace out.
namespace npuq::inline NPUQ_ISA_NAME::kernels {}
