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
    static constexpr status failure(const char* reason) { return {reason, stage::started}; }
    /// A failure before any work began, so that no memory has changed. A model keeps its state after one.
    static constexpr status not_started(const char* reason) { return {reason, stage::not_started}; }
    /// A streaming model has taken the input into its state, and needs more runs before it has an output.
    static constexpr status waiting() {
        status result = failure("the model waits for more input before it gives an output");
        result.stage_ = stage::waiting;
        return result;
    }

    constexpr explicit operator bool() const { return reason_ == nullptr; }
    constexpr const char* message() const { return reason_ == nullptr ? "success" : reason_; }
    constexpr bool started() const { return stage_ != stage::not_started; }
    constexpr bool is_waiting() const { return stage_ == stage::waiting; }

  private:
    enum class stage : u8 { started, not_started, waiting };

    constexpr status(const char* reason, stage reached) : reason_(reason), stage_(reached) {}

    const char* reason_ = nullptr;
    stage stage_ = stage::started;
};

/// One command stream and the memory that it addresses. The stream gives each address as a region and an offset, and
/// the driver gives the NPU the base address of each region. Every span starts on a 16-byte boundary.
struct job {
    std::span<const std::byte> payload;      ///< the driver's COP1 payload
    std::span<const std::byte> constants;    ///< region 0
    std::span<std::byte> arena;              ///< region 1
    std::span<std::byte> fast_memory;        ///< region 2; a driver that has dedicated SRAM uses that in its place
    std::span<std::byte> state{};            ///< region 3; empty unless the model keeps values from run to run
    std::span<const std::byte> inputs[4]{};  ///< regions 4 to 7; empty unless the caller owns the model's inputs
    bool new_constants = true;               ///< false if the device has been given this payload and these constants

    bool from_vela = false;  ///< Vela wrote the stream, and not npuq

    static constexpr int most_regions = 8;        ///< The NPU has this many base address registers.
    static constexpr int first_input_region = 4;  ///< The regions before it are always present, but may be empty.

    NPUQ_PER_ISA constexpr std::span<const std::byte> region(int index) const {
        const std::span<const std::byte> own[] = {constants, arena, fast_memory, state};
        return index < first_input_region ? own[index] : inputs[index - first_input_region];
    }

    /// The number of base addresses that the driver must set.
    NPUQ_PER_ISA constexpr int region_count() const {
        int count = first_input_region;
        while (count < most_regions && !inputs[count - first_input_region].empty()) ++count;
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
