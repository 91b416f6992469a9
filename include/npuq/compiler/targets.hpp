#pragma once

#include <npuq/backends/cpu/backend.hpp>
#include <npuq/backends/ethosu/u55/backend.hpp>
#include <npuq/backends/ethosu/u85/backend.hpp>
#include <npuq/compiler/backend_set.hpp>
#include <npuq/compiler/settings.hpp>

// The one list of npuq's own back ends.
namespace npuq::compiler {

/// The CPU, and the back end of each of these generations.
template <class... Generations>
struct cpu_and {
    using backends = backend_set<kernels::backend, ethosu::backend<Generations>...>;
};

/// A static model instantiates only the back ends of its target.
template <int Npu>
using backends_for = typename std::conditional_t<
    Npu == settings::no_npu, cpu_and<>,
    std::conditional_t<ethosu::is_u85(Npu), cpu_and<ethosu::u85::npu>, cpu_and<ethosu::u55::npu>>>::backends;

/// For a target that is chosen at run time.
using every_generation = cpu_and<ethosu::u55::npu, ethosu::u85::npu>;

/// The CPU's kernels form cascades only if there is no NPU.
constexpr kernels::backend make_backend(std::type_identity<kernels::backend> /*type*/, const settings& target) {
    return {target.cpu, target.options.saves_memory(), target.options.saves_memory() && !target.has_npu()};
}

template <ethosu::generation Npu>
constexpr ethosu::backend<Npu> make_backend(std::type_identity<ethosu::backend<Npu>> /*type*/, const settings& target) {
    constexpr bool is_u85 = std::same_as<Npu, ethosu::u85::npu>;
    if (!target.has_npu() || ethosu::is_u85(target.npu) != is_u85) return {};
    if constexpr (is_u85)
        return {Npu::of(ethosu::u85::configurations[target.npu - ethosu::first_u85], target.options), target.options};
    else return {{target.hardware()}, target.options};
}

/// The Ethos-U85's back end is the last of any set that has it.
template <plan::backend... All>
constexpr backend_set<All...> make_backends(std::type_identity<backend_set<All...>> /*type*/, const settings& target) {
    return {boost::hana::basic_tuple<All...>{make_backend(std::type_identity<All>{}, target)...},
            !target.has_npu()            ? 0
            : ethosu::is_u85(target.npu) ? static_cast<int>(sizeof...(All)) - 1
                                         : 1};
}

template <set_of_backends Backends>
constexpr Backends make_backends(const settings& target) {
    return make_backends(std::type_identity<Backends>{}, target);
}

}  // namespace npuq::compiler
