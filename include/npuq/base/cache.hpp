#pragma once

#include <npuq/base/integer.hpp>
#include <npuq/base/per_isa.hpp>

#include <cstddef>
#include <span>

namespace npuq::inline NPUQ_ISA_NAME {

/// The size of a line in the data cache of a Cortex-M55 or M85. Maintenance works on whole lines only.
inline constexpr std::size_t cache_line_bytes = 32;

/// `clean` writes the CPU's changes to memory before the NPU reads it. `invalidate` drops the CPU's copy of what the
/// NPU has written. Every region that the NPU writes owns its cache lines, so both may round a range out to whole
/// lines.
template <class T>
concept data_cache = requires(std::span<const std::byte> bytes) {
    T::clean(bytes);
    T::invalidate(bytes);
};

/// Does no maintenance. It suits memory that is not cached, and drivers whose own hooks maintain the cache.
struct no_cache {
    static void clean(std::span<const std::byte> /*bytes*/) {}
    static void invalidate(std::span<const std::byte> /*bytes*/) {}
};

#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'

/// The data cache of a Cortex-M, through the system control block. It needs privileged mode.
struct native_cache {
    static void clean(std::span<const std::byte> bytes) { for_lines(bytes.data(), bytes.size(), clean_line); }
    static void invalidate(std::span<const std::byte> bytes) { for_lines(bytes.data(), bytes.size(), invalidate_line); }

  private:
    // The addresses of three registers of the system control block.
    static constexpr std::uintptr_t clean_line = 0xe000ef68;       // DCCMVAC
    static constexpr std::uintptr_t invalidate_line = 0xe000ef5c;  // DCIMVAC
    static constexpr std::uintptr_t control = 0xe000ed14;          // CCR
    static constexpr u32 cache_enabled = 1U << 16;                 // its DC bit

    /// Writes the address of each line of the range to the register `operation`, unless the cache is off.
    [[gnu::noinline]] static void for_lines(const std::byte* first, std::size_t size, std::uintptr_t operation) {
        const auto start = reinterpret_cast<std::uintptr_t>(first);
        asm volatile("dsb" : : : "memory");
        if ((*reinterpret_cast<const volatile u32*>(control) & cache_enabled) == 0 || size == 0) return;
        for (std::uintptr_t line = start - start % cache_line_bytes; line < start + size; line += cache_line_bytes)
            *reinterpret_cast<volatile u32*>(operation) = line;
        asm volatile("dsb\n\tisb" : : : "memory");
    }
};

#else

using native_cache = no_cache;

#endif

}  // namespace npuq::inline NPUQ_ISA_NAME
