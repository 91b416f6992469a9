#pragma once

#include <npuq/front/target.hpp>
#include <npuq/simulator/machine.hpp>

namespace npuq {

/// A device that runs command streams on the host, and fails on every hazard that it knows.
template <npu_target Target>
class simulator : public simulation::machine {
  public:
    simulator() : machine(ethosu::configurations[Target::npu]) {}
};

using simulation::disassemble;

}  // namespace npuq
