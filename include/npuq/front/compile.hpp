#pragma once

#include <npuq/compiler/targets.hpp>
#include <npuq/vela/import.hpp>

// Picks the driver for a graph. Static models and those that are compiled at run time both come through here.
namespace npuq::front {

/// Leaves in the graph the source operators that will run, each with its back end.
template <class Driver>
constexpr void check(Driver& driver) {
    if constexpr (has_operator<typename Driver::operators, op::precompiled>)
        if (vela::is_compiled(driver.g)) return vela::importer{driver}.check();
    driver.check();
    if (driver.found.empty()) driver.run_source_passes();
}

template <class Driver>
constexpr compiler::scheduled_program compile(Driver& driver, bool caller_buffers) {
    if constexpr (has_operator<typename Driver::operators, op::precompiled>)
        if (vela::is_compiled(driver.g)) return vela::importer{driver}.compile();
    return driver.compile(caller_buffers);
}

}  // namespace npuq::front
