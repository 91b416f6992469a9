#pragma once

#include <npuq/front/target.hpp>

#include <utility>

namespace npuq::host {

/// Runs a CPU step with whichever of a target's kernels it names.
template <target Cpu>
class dispatcher {
  public:
    static status run(const plan::step& s, const kernels::operands& memory) {
        return among(typename Cpu::kernels{}, s, memory);
    }

  private:
    template <kernels::kernel Kernel, int Variant>
    [[gnu::flatten]] static status run_variant(const plan::step& s, const kernels::operands& memory) {
        return kernels::launch<typename Cpu::isa, Variant>(s.parameters.as<Kernel>(), memory);
    }

    template <kernels::kernel Kernel, int... Variant>
    static status run_kernel(const plan::step& s, const kernels::operands& memory,
                             std::integer_sequence<int, Variant...> /*all*/) {
        static constexpr status (*variants[])(const plan::step&,
                                              const kernels::operands&) = {run_variant<Kernel, Variant>...};
        if (s.variant < 0 || s.variant >= Kernel::variants) return kernels::no_such_variant;
        return variants[s.variant](s, memory);
    }

    template <kernels::kernel... Kernels>
    static status among(const boost::hana::basic_tuple<Kernels...>& /*known*/, const plan::step& s,
                        const kernels::operands& memory) {
        status result = status::failure("a step names a kernel that the target does not have");
        ((s.kernel == id_of<Kernels>
              ? void(result = run_kernel<Kernels>(s, memory, std::make_integer_sequence<int, Kernels::variants>{}))
              : void()),
         ...);
        return result;
    }
};

/// The kernels for one instruction set, as a value.
struct kernel_set {
    simd::unit unit;
    status (*run)(const plan::step&, const kernels::operands&);
};

template <target Cpu>
inline constexpr kernel_set kernels_of{Cpu::isa::description, dispatcher<Cpu>::run};

}  // namespace npuq::host
