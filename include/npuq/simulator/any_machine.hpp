#pragma once

#include <npuq/backends/ethosu/npus.hpp>
#include <npuq/simulator/machine.hpp>
#include <npuq/simulator/u85/machine.hpp>

#include <variant>

namespace npuq::simulation {

/// A simulated Ethos-U of either generation, which is chosen at run time.
class any_machine {
  public:
    /// `npu` is an NPU index, as backends/ethosu/npus.hpp explains.
    explicit any_machine(int npu)
        : machine_(ethosu::with_configuration(npu, [](const auto& size) { return machine_for(size); })) {}

    status invoke(const job& work) {
        return std::visit([&](auto& chosen) { return chosen.invoke(work); }, machine_);
    }

    std::string_view tolerated_hazard() const {
        return std::visit([](const auto& chosen) { return chosen.tolerated_hazard(); }, machine_);
    }

  private:
    using either = std::variant<machine, u85::machine>;

    static either machine_for(const ethosu::hardware& size) { return machine{size}; }
    static either machine_for(const ethosu::u85::hardware& size) { return u85::machine{size}; }

    either machine_;
};

/// A line for each command of a payload for any Ethos-U, led by its byte offset; or the reason why it cannot be read.
inline std::string disassemble_any(std::span<const std::byte> payload) {
    return ethosu::payload::is_for_u85(view_of(payload)) ? u85::disassemble(payload) : disassemble(payload);
}

}  // namespace npuq::simulation
