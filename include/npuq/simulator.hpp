#pragma once

#include <npuq/front/target.hpp>
#include <npuq/simulator/any_machine.hpp>

#include <type_traits>

namespace npuq {

/// A device that runs command streams on the host, and fails on every hazard that it knows.
template <npu_target Target>
class simulator
    : public std::conditional_t<ethosu::is_u85(Target::npu), simulation::u85::machine, simulation::machine> {
  public:
    simulator() : simulator::machine(ethosu::configuration_of<Target::npu>()) {}
};

/// A line for each command of a driver's payload.
inline std::string disassemble(std::span<const std::byte> payload) { return simulation::disassemble_any(payload); }

}  // namespace npuq
