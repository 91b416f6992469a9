// The only source file that holds the simulator.
#include "simulator.hpp"

#include <npuq/simulator/any_machine.hpp>

#include <algorithm>

namespace run {

// A model for the CPU alone never calls its device, so the first configuration serves as well as any.
simulator::simulator(int npu) : machine_(std::make_unique<npuq::simulation::any_machine>(std::max(npu, 0))) {}

simulator::~simulator() = default;

npuq::status simulator::invoke(const npuq::job& work) { return machine_->invoke(work); }

std::string_view simulator::tolerated_hazard() const { return machine_->tolerated_hazard(); }

std::string disassemble(std::span<const std::byte> payload) { return npuq::simulation::disassemble_any(payload); }

}  // namespace run
