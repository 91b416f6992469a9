#pragma once

#include <npuq/backends/cpu/all.hpp>
#include <npuq/backends/cpu/simd/native.hpp>
#include <npuq/compiler/partition.hpp>
#include <npuq/compiler/settings.hpp>
#include <npuq/ops/all.hpp>

#include <boost/hana/concat.hpp>

namespace npuq {

/// Words the advice of a refusal for a model whose options are written in C++.
struct cpp_wording {
    /// The option that allows `what`, "cpu" or "inexact", for some operators.
    static constexpr text option(std::string_view what, const list<std::string_view>& operators) {
        text words = format("give the model the options {.allow_", what, " = {");
        for (int i = 0; i < operators.size(); ++i) words << (i == 0 ? "" : ", ") << cpp_name(operators[i]) << "{}";
        return words << "}}";
    }
};

/// What a model is compiled for: perhaps an NPU, a CPU's instruction set, and the operators that they know.
template <int Npu, simd::instruction_set Isa>
struct basic_target {
    static constexpr int npu = Npu;
    using isa = Isa;
    using operators = builtin_operators;
    using kernels = npuq::kernels::builtin;
    using user_rules = compiler::no_user_rules;
    using wording = cpp_wording;
};

template <class T>
concept target = simd::instruction_set<typename T::isa> && requires {
    { T::npu } -> std::convertible_to<int>;
    typename T::operators;
    typename T::kernels;
};

template <class T>
concept npu_target = target<T> && T::npu != compiler::settings::no_npu;

/// The NPU index of a configuration, or one past the last. `product` is 0 for Ethos-U55, 1 for U65 and 2 for U85.
constexpr int npu_index(int product, int macs) {
    for (int index = 0; const ethosu::hardware& npu : ethosu::configurations) {
        if (npu.product == product && npu.macs * npu.cores == macs) return index;
        ++index;
    }
    for (int index = ethosu::first_u85; const ethosu::u85::hardware& npu : ethosu::u85::configurations) {
        if (ethosu::u85::hardware::product == product && npu.macs == macs) return index;
        ++index;
    }
    return ethosu::npu_count;
}

template <int Product, int Macs>
concept known_mac_count = npu_index(Product, Macs) < ethosu::npu_count;

/// The CPU alone, with the vector instructions that the compiler's flags allow.
using cpu = basic_target<compiler::settings::no_npu, simd::native>;

/// The CPU alone, without the instructions of any one processor. It gives the same bytes.
using portable_cpu = basic_target<compiler::settings::no_npu, simd::portable>;

/// With 32, 64, 128 or 256 multipliers.
template <int Macs>
    requires known_mac_count<0, Macs>
using ethos_u55 = basic_target<npu_index(0, Macs), simd::native>;

/// With 256 or 512 multipliers.
template <int Macs>
    requires known_mac_count<1, Macs>
using ethos_u65 = basic_target<npu_index(1, Macs), simd::native>;

/// With 128, 256, 512, 1024 or 2048 multipliers.
template <int Macs>
    requires known_mac_count<2, Macs>
using ethos_u85 = basic_target<npu_index(2, Macs), simd::native>;

/// A target with one more rule for some operators. On an NPU target it is a support rule like the others.
template <target Base, const rule& Rule, an_operator... Ops>
struct with_rule : Base {
    struct user_rules {
        template <an_operator Op>
        static constexpr auto rules_for() {
            constexpr auto earlier = Base::user_rules::template rules_for<Op>();
            if constexpr (((id_of<Op> == id_of<Ops>) || ...)) return rule_list(earlier, Rule);
            else return earlier;
        }
    };
};

/// A target that knows more operators, which run on the CPU. In a file, each is the custom operator of its name.
template <target Base, kernels::custom_operator... Ops>
struct with_operators : Base {
    using operators = decltype(boost::hana::concat(typename Base::operators{}, boost::hana::basic_tuple<Ops...>{}));
    using kernels = decltype(boost::hana::concat(typename Base::kernels{},
                                                 boost::hana::basic_tuple<npuq::kernels::custom<Ops>...>{}));
};

}  // namespace npuq
