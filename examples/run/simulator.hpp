#pragma once

#include <npuq/base/device.hpp>

#include <memory>
#include <string>
#include <string_view>

namespace npuq::simulation {
class any_machine;
}

namespace run {

/// A simulated Ethos-U. It passes each call on to npuq::simulation::any_machine, whose code only simulator.cpp holds.
class simulator {
  public:
    /// `npu` is an NPU index, or compiler::settings::no_npu for a model that needs no NPU.
    explicit simulator(int npu);
    ~simulator();

    npuq::status invoke(const npuq::job& work);

    /// The first race between commands that it has met in a stream from Vela. It is empty if there was none.
    std::string_view tolerated_hazard() const;

  private:
    std::unique_ptr<npuq::simulation::any_machine> machine_;
};

/// The commands of a driver's payload as text.
std::string disassemble(std::span<const std::byte> payload);

}  // namespace run
