// A board with a double of Arm's driver, and with a write-back cache between the CPU and the NPU.
#pragma once

#include "accumulators.hpp"

#include <npuq/core_driver.hpp>

#include <doctest/doctest.h>

#include <cstring>
#include <string>

namespace test {

inline constexpr std::size_t line = cache_line_bytes;

struct memories {
    constants<Net> weights;
    arena<Net> working;
    alignas(line) Row in;  ///< the first half of a line
    Row neighbour;         ///< the second half
};

/// The CPU sees only the first, and the NPU only the second.
inline memories cached, behind_the_cache;

struct write_back_cache {
    /// Copies every line that the range touches. Like many a board's hook, it rounds an empty range out too.
    static void copy_lines(memories& to, const memories& from, std::uintptr_t address, std::size_t bytes) {
        const std::size_t offset = address - reinterpret_cast<std::uintptr_t>(&cached);
        REQUIRE(offset <= sizeof cached - bytes);
        const std::size_t first = offset - offset % line, end = round_up(offset + bytes, line);
        std::memcpy(reinterpret_cast<char*>(&to) + first, reinterpret_cast<const char*>(&from) + first, end - first);
    }
    static void flush_hook(std::uintptr_t at, std::size_t bytes) { copy_lines(behind_the_cache, cached, at, bytes); }
    static void invalidate_hook(std::uintptr_t at, std::size_t bytes) {
        copy_lines(cached, behind_the_cache, at, bytes);
    }

    static void clean(std::span<const std::byte> bytes) {
        if (!bytes.empty()) flush_hook(reinterpret_cast<std::uintptr_t>(bytes.data()), bytes.size());
        cleaned += bytes.size();
    }
    static void invalidate(std::span<const std::byte> bytes) {
        if (!bytes.empty()) invalidate_hook(reinterpret_cast<std::uintptr_t>(bytes.data()), bytes.size());
    }

    static inline std::size_t cleaned = 0;
};

/// A cache that needs no maintenance, neither by the device nor by the hooks.
struct coherent_cache : no_cache {};

/// An NPU that the driver hands out before all others, for as long as it exists.
struct chip {
    NPU_REG registers{.configuration = Npu::npu};
    ethosu_driver driver{.dev = {&registers}};

    chip() { driver.next = std::exchange(registered_drivers, &driver); }
    chip(const chip&) = delete;
    ~chip() { registered_drivers = driver.next; }
};

struct only_chip : chip {
    ethosu_driver* others = std::exchange(driver.next, nullptr);

    ~only_chip() { driver.next = others; }
};

/// The last result, or else the failure.
std::string outcome(const status& result, const auto& net) {
    return result ? std::to_string(net.template output<0>().raw()[15]) : result.message();
}

inline bool says(const status& result, std::string_view words) {
    return std::string_view{result.message()}.find(words) != std::string_view::npos;
}

struct board : only_chip {
    core_driver<Npu, write_back_cache> npu;
    Net net{cached.working, npu, cached.weights};

    board() {
        std::memset(static_cast<void*>(&behind_the_cache), 0x55, sizeof behind_the_cache);
        std::ranges::fill(cached.in.raw(), 3);
        std::ranges::fill(cached.neighbour.raw(), 3);
        registers.remapping =
            reinterpret_cast<std::uintptr_t>(&behind_the_cache) - reinterpret_cast<std::uintptr_t>(&cached);
    }

    std::string run() { return outcome(net.run(cached.in), net); }

    /// Installs the board's cache hooks. Just before each invalidation, the CPU writes to both halves of the line.
    void write_during_jobs() {
        registers.on_flush = write_back_cache::flush_hook;
        registers.on_invalidate = [](std::uintptr_t at, std::size_t bytes) {
            cached.in.raw()[0] = cached.neighbour.raw()[0] = 9;
            write_back_cache::invalidate_hook(at, bytes);
            CHECK(cached.in.raw()[0] == 9);
            CHECK(cached.neighbour.raw()[0] == 9);
        };
    }
};

}  // namespace test
