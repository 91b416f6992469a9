#pragma once

#include <npuq/compiler/targets.hpp>
#include <npuq/vela/import.hpp>

// Picks the driver for a graph. Static models and those that are compiled at run time both come through here.
namespace npuq::front {

/// A static model whose file has no stream from Vela does not instantiate the importer.
template <class Operators>
inline constexpr bool knows_vela_streams = false;

template <operator_attributes... Ops>
inline constexpr bool knows_vela_streams<boost::hana::basic_tuple<Ops...>> =
    (std::is_same_v<Ops, op::precompiled> || ...);

/// Leaves in the graph the source operators that will run, each with its back end.
template <class Driver>
constexpr void check(Driver& driver) {
    if constexpr (knows_vela_streams<typename Driver::operators>)
        if (vela::is_compiled(driver.g)) return vela::importer{driver}.check();
    driver.check();
    if (driver.found.empty()) driver.run_source_passes();
}

template <class Driver>
constexpr compiler::scheduled_program compile(Driver& driver, bool caller_buffers) {
    if constexpr (knows_vela_streams<typename Driver::operators>)
        if (vela::is_compiled(driver.g)) return vela::importer{driver}.compile();
    return driver.compile(caller_buffers);
}

}  // namespace npuq::front
