#pragma once

#include "networks.hpp"

#include <tuple>

// The checks. Together their command streams use the register modes that npuq emits.
namespace board {

inline constexpr npuq::options smallest{.optimise = npuq::goal::size};
inline constexpr npuq::options inexact{.allow_inexact = npuq::every_operator};

/// A network whose outputs must be the same on the NPU and on the CPU. With `allow_inexact` they may differ by one.
template <const auto& Network, npuq::options Options = npuq::options{}>
struct check {
    const char* name;
    /// The modes in its stream that Vela seldom or never uses, in the words of docs/simulator.md.
    const char *on_u55 = "", *on_u65 = on_u55, *on_u85 = "";

    static constexpr const auto& network = Network;

    /// `npu` is an NPU index.
    constexpr const char* modes_for(int npu) const {
        return npuq::ethosu::is_u85(npu) ? on_u85 : is_u65(npu) ? on_u65 : on_u55;
    }

    /// Without a limit, a model for the Ethos-U65 may spread over 384 KiB of fast memory.
    static constexpr npuq::options options_for(int npu) {
        npuq::options chosen = Options;
        if (is_u65(npu)) chosen.sram_limit = 16 * 1024;
        return chosen;
    }

    using on_cpu = npuq::model<Network, npuq::cpu>;

    /// GCC 12 crashes if the call of `options_for` stands in the arguments of the model.
    template <npuq::npu_target Target>
    struct on_npu {
        static constexpr npuq::options chosen = options_for(Target::npu);
        using type = npuq::model<Network, Target, chosen>;
    };

  private:
    static constexpr bool is_u65(int npu) {
        return !npuq::ethosu::is_u85(npu) && npuq::ethosu::configurations[npu].product == 1;
    }
};

namespace networks {

inline constexpr std::tuple for_every_npu{
    check<staged>{.name = "8-bit convolutions with staged weights", .on_u65 = "DMA_WAIT 1"},
    check<residual>{"a residual block with strides"},
    check<cascade, smallest>{"a cascade with a rolling buffer"},
    check<dilated<pair_2d{2, 1}>>{"dilation in height"},
    check<dilated<pair_2d{1, 2}>>{"dilation in width"},
    check<dilated<pair_2d{2, 2}>>{"dilation in both"},
    check<convolutions_16<i64>>{"16-bit convolutions with int64 biases"},
    check<convolutions_16<i32>>{
        .name = "16-bit convolutions with int32 biases",
        .on_u85 = "conv of 16 bits with 32-bit accumulators, depthwise of 16 bits with 32-bit accumulators"},
    check<unsigned_layers>{"a uint8 convolution with a table"},
    check<transposed>{"a transposed convolution"},
    check<overlapping>{"kernels that overlap"},
    check<pools>{"pools"},
    check<padded_averages, inexact>{"padded averages, within one"},
    check<depth_means>{.name = "means along the depth",
                       .on_u55 = "pool reduce_sum from 8 to 8 bits, pool reduce_sum from 16 to 16 bits",
                       .on_u85 = "pool reduce_sum of 8 bits"},
    check<arithmetic<A8, B8>>{"8-bit arithmetic and broadcasts"},
    check<arithmetic<A16, B16>>{"16-bit arithmetic and broadcasts"},
    check<squared_difference>{.name = "a squared difference",
                              .on_u55 = "elementwise mul from 8 to 16 bits",
                              .on_u85 = "elementwise from 8 to 16 bits"},
    check<tables>{"16-bit tables, sigmoid and tanh"},
    check<softmax<A8>>{"8-bit softmax"},
    check<softmax<A16>>{"16-bit softmax"},
    check<indices>{.name = "indices of extremes",
                   .on_u55 = "elementwise add from 8 to 16 bits, elementwise sub from 8 to 16 bits",
                   .on_u85 = "depthwise from 8 to 16 bits"},
    check<matrix_product<A8>>{"an 8-bit matrix product"},
    check<moves>{"reversing and transposing"},
    check<resizes>{"bilinear resizing"},
    check<recurrent, inexact>{"an LSTM with state, within one"},
};

inline constexpr std::tuple for_the_u85{
    check<matrix_product<A16>>{"a 16-bit matrix product"},
    check<comparisons<A8, B8>>{.name = "8-bit comparisons", .on_u85 = "elementwise cmp_gt of 8 bits, dbl_rnd 8"},
    check<comparisons<A16, B16>>{"16-bit comparisons"},
    check<integers>{.name = "32-bit integers",
                    .on_u85 = "elementwise and of 32 bits, elementwise and_not of 32 bits, elementwise or of 32 bits, "
                              "elementwise cmp_eq of 32 bits, elementwise cmp_ge of 32 bits, "
                              "rounding mode 5 in elementwise"},
    check<gathers>{.name = "gathering", .on_u85 = "a 2-D gather"},
    check<waits, {.keep_inputs = true}>{.name = "DMAs in flight", .on_u85 = "DMA_WAIT 1, DMA_WAIT 2, DMA_WAIT 3"},
    check<chains>{"chained operations"},
    check<weight_formats, {.memory = memory_mode::sram_only}>{"sparse and fast weights"},
};

}  // namespace networks

/// A tuple of the checks for an NPU of the Ethos-U85's generation, or of the other.
template <bool IsU85>
inline constexpr auto checks = [] {
    if constexpr (IsU85) return std::tuple_cat(networks::for_every_npu, networks::for_the_u85);
    else return networks::for_every_npu;
}();

}  // namespace board
