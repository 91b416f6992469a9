#pragma once

#include <concepts>
#include <cstddef>
#include <span>

namespace npuq {

/// The result of a run: true on success, and otherwise the reason in words.
class [[nodiscard]] status {
  public:
    constexpr status() = default;

    /// `reason` must stay valid for as long as the status is read.
    static constexpr status failure(const char* reason) { return status{reason}; }

    constexpr explicit operator bool() const { return reason_ == nullptr; }
    constexpr const char* message() const { return reason_ == nullptr ? "success" : reason_; }

  private:
    constexpr explicit status(const char* reason) : reason_(reason) {}

    const char* reason_ = nullptr;
};

/// One command stream and the memory that it addresses. Every span starts on a 16-byte boundary.
struct job {
    std::span<const std::byte> payload;    ///< the driver's COP1 payload
    std::span<const std::byte> constants;  ///< region 0
    std::span<std::byte> arena;            ///< region 1
    std::span<std::byte> fast_memory;      ///< region 2; a driver that has dedicated SRAM uses that in its place
    std::span<std::byte> state{};          ///< region 3; empty unless the model keeps values from run to run
};

/// Whatever runs command streams: the simulator, or an adapter for the board's driver.
template <class T>
concept device = requires(T& npu, const job& work) {
    { npu.invoke(work) } -> std::same_as<status>;
};

}  // namespace npuq
