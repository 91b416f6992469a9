#pragma once

#include <npuq/base/integer.hpp>

/// Counts instructions on QEMU's Cortex-M55 board, if that runs with `-icount shift=0`. An instruction then takes 1 ns,
/// and SysTick counts down at 32 MHz.
class instruction_counter {
  public:
    instruction_counter() {
        tick_.reload = all_ticks;
        tick_.current = 0;
        tick_.control = enabled_on_core_clock;
        while (tick_.current == 0) {
        }
    }

    /// The instructions of a call of `work`, within 32.
    npuq::u32 count(auto&& work) const {
        const npuq::u32 before = tick_.current;
        work();
        return ((before - tick_.current) & all_ticks) * 125 / 4;
    }

  private:
    struct system_tick {
        npuq::u32 control, reload, current;
    };

    static constexpr npuq::u32 all_ticks = 0xffffff, enabled_on_core_clock = 5;

    volatile system_tick& tick_ = *reinterpret_cast<volatile system_tick*>(0xe000e010);  // NOLINT(*-no-int-to-ptr)
};
