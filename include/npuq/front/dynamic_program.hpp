#pragma once

#include <npuq/compiler/link.hpp>
#include <npuq/front/target.hpp>

#include <memory>
#include <span>
#include <utility>

// What static_program.hpp and execution.hpp do inside the C++ compiler, done while a program runs.
namespace npuq::front {

/// The constants of a lowered model.
class rendering {
  public:
    explicit rendering(const compiler::lowered& model) : words_(model.draft.pieces.size()) {
        const auto bits = std::make_unique<plan::bit_string>();
        for (const plan::piece& p : model.draft.pieces) {
            bits->clear();
            p.render(model.pool.begin(), *bits);
            list<u64>& own = words_[pieces_.size()];
            own.append(std::span{bits->words, kernels::to_size(bits->count)});
            pieces_.add({p.buffer, own.begin(), bits->count, bits->pending, bits->filled});
        }
    }

    rendering(const rendering&) = delete;
    rendering& operator=(const rendering&) = delete;

    const list<plan::rendered>& pieces() const { return pieces_; }

  private:
    list<list<u64>> words_;
    list<plan::rendered> pieces_;
};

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
        return variants[s.variant](s, memory);
    }

    template <kernels::kernel... Kernels>
    static status among(const boost::hana::basic_tuple<Kernels...>& /*known*/, const plan::step& s,
                        const kernels::operands& memory) {
        status result;
        ((s.kernel == id_of<Kernels>
              ? void(result = run_kernel<Kernels>(s, memory, std::make_integer_sequence<int, Kernels::variants>{}))
              : void()),
         ...);
        return result;
    }
};

}  // namespace npuq::front
