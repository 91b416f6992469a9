#pragma once

#include <npuq/base/integer.hpp>
#include <npuq/base/per_isa.hpp>

#include <concepts>
#include <cstddef>
#include <span>

namespace npuq {

/// The result of a run: true on success, and otherwise the reason in words.
class [[nodiscard]] status {
  public:
    constexpr status() = default;

    /// `reason` must stay valid for as long as the status is read.
    static constexpr status failure(const char* reason) { return {reason, true}; }
    /// A failure before any work began, so that no memory has changed. A model keeps its state after one.
    static constexpr status not_started(const char* reason) { return {reason, false}; }

    constexpr explicit operator bool() const { return reason_ == nullptr; }
    constexpr const char* message() const { return reason_ == nullptr ? "success" : reason_; }
    constexpr bool started() const { return started_; }

  private:
    constexpr status(const char* reason, bool started) : reason_(reason), started_(started) {}

    const char* reason_ = nullptr;
    bool started_ = true;
};

/// One command stream and the memory that it addresses. Every span starts on a 16-byte boundary.
struct job {
    std::span<const std::byte> payload;      ///< the driver's COP1 payload
    std::span<const std::byte> constants;    ///< region 0
    std::span<std::byte> arena;              ///< region 1
    std::span<std::byte> fast_memory;        ///< region 2; a driver that has dedicated SRAM uses that in its place
    std::span<std::byte> state{};            ///< region 3; empty unless the model keeps values from run to run
    std::span<const std::byte> inputs[4]{};  ///< regions 4 to 7; empty unless the caller owns the model's inputs
    bool new_constants = true;               ///< false if the device has been given this payload and these constants

    bool from_vela = false;  ///< Vela wrote the stream, and not npuq

    static constexpr int most_regions = 8;

    NPUQ_PER_ISA constexpr std::span<const std::byte> region(int index) const {
        const std::span<const std::byte> own[] = {constants, arena, fast_memory, state};
        return index < 4 ? own[index] : inputs[index - 4];
    }

    NPUQ_PER_ISA constexpr int region_count() const {
        int count = 4;
        while (count < most_regions && !inputs[count - 4].empty()) ++count;
        return count;
    }
};

/// Whatever runs command streams: the simulator, or an adapter for the board's driver. One that gives up before the NPU
/// has begun returns `status::not_started`.
template <class T>
concept device = requires(T& npu, const job& work) {
    { npu.invoke(work) } -> std::same_as<status>;
};

}  // namespace npuq
