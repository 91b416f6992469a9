#pragma once

#include <npuq/backends/cpu/backend.hpp>
#include <npuq/backends/ethosu/u55/backend.hpp>
#include <npuq/compiler/backend_set.hpp>
#include <npuq/compiler/settings.hpp>

// The one list of npuq's own back ends.
namespace npuq::compiler {

using cpu_alone = backend_set<kernels::backend>;
using cpu_and_u55 = backend_set<kernels::backend, ethosu::u55::backend>;

/// A static model instantiates only the back ends of its target.
template <int Npu>
using backends_for = std::conditional_t<Npu == settings::no_npu, cpu_alone, cpu_and_u55>;

/// For a target that is chosen at run time.
using every_backend = cpu_and_u55;

/// The CPU's kernels form cascades only if there is no NPU.
constexpr kernels::backend make_backend(std::type_identity<kernels::backend> /*type*/, const settings& target) {
    return {target.cpu, target.options.saves_memory(), target.options.saves_memory() && !target.has_npu()};
}

template <std::same_as<ethosu::u55::backend> Backend>
constexpr Backend make_backend(std::type_identity<Backend> /*type*/, const settings& target) {
    if (!target.has_npu()) return {};
    return {{target.hardware()}, target.options};
}

template <plan::backend... All>
constexpr backend_set<All...> make_backends(std::type_identity<backend_set<All...>> /*type*/, const settings& target) {
    return {boost::hana::basic_tuple<All...>{make_backend(std::type_identity<All>{}, target)...},
            target.has_npu() ? 1 : 0};
}

template <set_of_backends Backends>
constexpr Backends make_backends(const settings& target) {
    return make_backends(std::type_identity<Backends>{}, target);
}

}  // namespace npuq::compiler
