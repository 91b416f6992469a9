#pragma once

#include <npuq/base/integer.hpp>

#include <cstddef>
#include <span>

namespace npuq {

/// `clean` writes the CPU's changes to memory before the NPU reads it. `invalidate` drops the CPU's copy of what the
/// NPU has written. Every region that the NPU writes owns its cache lines, so both may round a range out to whole
/// lines.
template <class T>
concept data_cache = requires(std::span<const std::byte> bytes) {
    T::clean(bytes);
    T::invalidate(bytes);
};

/// For memory that is not cached, or when the driver's own hooks see to it.
struct no_cache {
    static void clean(std::span<const std::byte> /*bytes*/) {}
    static void invalidate(std::span<const std::byte> /*bytes*/) {}
};

#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'

/// The data cache of a Cortex-M, through the system control block. It needs privileged mode.
struct native_cache {
    static void clean(std::span<const std::byte> bytes) { for_lines(0xe000ef68, bytes); }
    static void invalidate(std::span<const std::byte> bytes) { for_lines(0xe000ef5c, bytes); }

  private:
    [[gnu::noinline]] static void for_lines(std::uintptr_t operation, std::span<const std::byte> bytes) {
        constexpr u32 enabled = 1U << 16, line = 32;
        const auto start = reinterpret_cast<std::uintptr_t>(bytes.data());
        asm volatile("dsb" : : : "memory");
        if ((*reinterpret_cast<const volatile u32*>(0xe000ed14) & enabled) == 0 || bytes.empty()) return;
        for (std::uintptr_t at = start / line * line; at < start + bytes.size(); at += line)
            *reinterpret_cast<volatile u32*>(operation) = at;
        asm volatile("dsb\n\tisb" : : : "memory");
    }
};

#else

using native_cache = no_cache;

#endif

}  // namespace npuq
