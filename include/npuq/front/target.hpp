#pragma once

#include <npuq/compiler/settings.hpp>
#include <npuq/cpu/all.hpp>
#include <npuq/cpu/simd/native.hpp>
#include <npuq/ops/all.hpp>

#include <iterator>

namespace npuq {

/// What a model is compiled for: perhaps an NPU, a CPU's instruction set, and the operators that they know.
template <int Npu, simd::instruction_set Isa>
struct basic_target {
    static constexpr int npu = Npu;
    using isa = Isa;
    using operators = builtin_operators;
    using kernels = npuq::kernels::builtin;
};

template <class T>
concept target = simd::instruction_set<typename T::isa> && requires {
    { T::npu } -> std::convertible_to<int>;
    typename T::operators;
    typename T::kernels;
};

template <class T>
concept npu_target = target<T> && T::npu != compiler::settings::no_npu;

/// The place of a configuration in ethosu::configurations, or one past the last.
constexpr int npu_index(int product, int macs) {
    int index = 0;
    for (const ethosu::hardware& npu : ethosu::configurations) {
        if (npu.product == product && npu.macs * npu.cores == macs) break;
        ++index;
    }
    return index;
}

template <int Product, int Macs>
concept known_mac_count = npu_index(Product, Macs) < std::ssize(ethosu::configurations);

/// The CPU alone, with the vector instructions that the compiler's flags allow.
using cpu = basic_target<compiler::settings::no_npu, simd::native>;

/// The CPU alone, in plain C++. It gives the same bytes.
using portable_cpu = basic_target<compiler::settings::no_npu, simd::portable>;

/// With 32, 64, 128 or 256 multipliers.
template <int Macs>
    requires known_mac_count<0, Macs>
using ethos_u55 = basic_target<npu_index(0, Macs), simd::native>;

/// With 256 or 512 multipliers.
template <int Macs>
    requires known_mac_count<1, Macs>
using ethos_u65 = basic_target<npu_index(1, Macs), simd::native>;

template <target Target>
constexpr compiler::settings settings_for(const options& chosen) {
    return {Target::npu, Target::isa::description, chosen};
}

}  // namespace npuq
