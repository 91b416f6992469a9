#pragma once

#include <npuq/backends/ethosu/logic_rules.hpp>
#include <npuq/backends/ethosu/resize.hpp>
#include <npuq/backends/ethosu/rules.hpp>
#include <npuq/backends/ethosu/softmax.hpp>

// What each source operator must meet, beyond being valid, to run on an Ethos-U55 or U65.
namespace npuq::ethosu::u55 {

/// The NPU moves data of any type. It cannot run any other operator that has no rules below.
template <an_operator Op>
constexpr auto support_rules(const Op& /*op*/) {
    if constexpr (moving_operator<Op> || always_folded<Op>) return rule_list();
    else if constexpr (has_logic_rules<Op>) return rule_list(logic_rules(Op{}), rules::wide_temporaries);
    else return rule_list(rules::runs_on_npu);
}

constexpr auto support_rules(const op::precompiled& /*op*/) { return rule_list(); }

template <an_operator Op>
    requires weighted_operator<Op>
constexpr auto support_rules(const Op& /*op*/) {
    return rule_list(rules::windowed<Op, 64, 4096>(), rules::weight_sum<Op>, rules::bias_size);
}

constexpr auto support_rules(const op::fully_connected& /*op*/) {
    return rule_list(rules::data_types<1>, rules::row_length, rules::weight_sum<op::fully_connected>, rules::bias_size);
}

constexpr auto support_rules(const op::transpose_conv& /*op*/) {
    using Op = op::transpose_conv;
    return rule_list(rules::layer_types, rules::depth, rules::window_height<Op, 64>, rules::window_area<Op, 4096>,
                     rules::weight_sum<Op>, rules::bias_size,
                     rule{"phases",
                          "the batch times both strides must be at most {high}, and the kernel at most 128 wide",
                          [](const call& c, interval limit) {
        const pair_2d stride = c.as<Op>().stride;
        const i64 phases = i64{stride.height} * stride.width * c.input().shape[0];
        return unless(limit.contains(phases) && c.input(1).shape[2] <= 128, "that product is ", phases,
                      " and the width is ", c.input(1).shape[2]);
    },
                          {1, 4096}});
}

template <arithmetic What>
    requires(!op::binary<What>::divides)
constexpr auto support_rules(const op::binary<What>& /*op*/) {
    if constexpr (What <= arithmetic::mul) return rule_list(rules::arithmetic_types<op::binary<What>>);
    else if constexpr (op::binary<What>::selects) return rule_list(rules::data_types<2>, rules::same_scaling);
    else return rule_list(rules::data_types<2>);
}

constexpr auto support_rules(const op::div& /*op*/) { return rule_list(rules::byte_input); }

constexpr auto support_rules(const op::prelu& /*op*/) { return rule_list(rules::data_types<2>); }

template <bool Or>
constexpr auto support_rules(const op::logical<Or>& /*op*/) {
    return rule_list();
}

constexpr auto support_rules(const op::logical_not& /*op*/) { return rule_list(); }

template <reduction Kind, bool OnBooleans>
    requires(Kind != reduction::product)
constexpr auto support_rules(const op::reduce<Kind, OnBooleans>& /*op*/) {
    using Op = op::reduce<Kind, OnBooleans>;
    if constexpr (Op::finds_index) return rule_list(rules::byte_input, rules::reduced_length<Op, 128>);
    else if constexpr (OnBooleans) return rule_list(rules::reduced_length<Op, largest_extent>);
    else
        return rule_list(rules::data_types<1>,
                         rules::reduced_length<Op, (Op::keeps_values ? largest_extent : 1 << 23)>);
}

constexpr auto support_rules(const op::max_pool_2d& /*op*/) { return rules::windowed<op::max_pool_2d, 256, 65536>(); }
constexpr auto support_rules(const op::average_pool_2d& /*op*/) {
    return rule_list(rules::windowed<op::average_pool_2d, 256, 65536>(), rules::int16_average<32768>);
}

template <curve Kind>
constexpr auto support_rules(const op::unary<Kind>& /*op*/) {
    return rule_list(rules::data_types<1>);
}

constexpr auto support_rules(const op::quantize& /*op*/) {
    return rule_list(
        rule{"npu_types", "the data must be integers",
             [](const call& c, interval) {
        return unless(c.input().type != element_type::float32, "input 0 is float32");
    }},
        npuq::rules::per_tensor<1>,
        // The NPU saturates each step at 32 bits, so subtracting or adding a zero point could go wrong near the ends.
        rule{"int32_zero_point", "int32 data must have zero point 0", [](const call& c, interval) {
        return npuq::rules::for_activations(c, 1, [](const tensor_info& t) {
            return unless(t.type != element_type::int32 || t.zero_point() == 0, " has ", t.zero_point());
        });
    }});
}

constexpr auto support_rules(const op::softmax& /*op*/) {
    return rule_list(rules::data_types<1>, rules::depth,
                     rule{"softmax_length",
                          "an int16 output from 8-bit input must have rows of at most {high}",
                          [](const call& c, interval limit) {
        return unless(c.input().type == c.output().type || limit.contains(c.input().shape.from_end(1)), "they are ",
                      c.input().shape.from_end(1));
    },
                          {1, overflowing_row - 1}});
}

constexpr auto support_rules(const op::resize_bilinear& /*op*/) {
    return rule_list(
        rules::data_types<1>, rules::depth,
        rule{"resize_factor", "each axis must grow by a factor of 1, 2, 4 or 8, or 16 without half-pixel centers",
             [](const call& c, interval) {
        const auto op = c.as<op::resize_bilinear>();
        return unless(op.only_moves(c) || factor_of(op.rows(c)) * factor_of(op.columns(c)) > 0, "it goes from ",
                      c.input().shape, " to ", c.output().shape);
    }});
}

constexpr auto support_rules(const op::batch_matmul& /*op*/) {
    using Op = op::batch_matmul;
    return rule_list(
        rules::data_types<1>,
        rule{"matmul_types", "the second matrix must be constant int8, or both must be int8",
             [](const call& c, interval) {
        return unless(Op::has_weights(c) || c.input().type != element_type::int16, "they are ",
                      name_of(c.input().type));
    }},
        rules::matmul_depth,
        rule{"matmul_size",
             "each side of the result must be at most 65536, and its batches times its shorter side at most {high}",
             [](const call& c, interval limit) {
        const shape& out = c.output().shape;
        const int longer = max(out.from_end(1), out.from_end(2));
        return unless(longer <= largest_extent && limit.contains(out.elements() / longer), "it is ", out);
    },
             {1, 16384}});
}

/// The NPU's sigmoid and tanh are those of the LSTM with int16 data. With int8 data they differ in the last bits.
constexpr auto support_rules(const op::unidirectional_sequence_lstm& /*op*/) {
    return rule_list(rules::data_types<1>,
                     rule{"lstm_size",
                          "it must have at most {high} time steps, and at most 32768 batches, inputs and cells",
                          [](const call& c, interval limit) {
        const shape& in = c.input().shape;
        const bool time_major = c.as<op::unidirectional_sequence_lstm>().time_major;
        return unless(limit.contains(in[time_major ? 0 : 1]) &&
                          max(in[time_major ? 1 : 0], max(in[2], c.output().shape[2])) <= 32768,
                      "the input is ", in, " and the output is ", c.output().shape);
    },
                          {1, 1024}},
                     rule{"npu_bias_size",
                          "each bias must fit in {high} bits",
                          op::unidirectional_sequence_lstm::bias_bits_within,
                          {0, 40}},
                     rule{"exact_on_npu", "its result must be exact", [](const call& c, interval none) {
        return c.input().type == element_type::int16 ? text{} : rules::exact_on_npu.check(c, none);
    }});
}

template <bool Nd>
constexpr auto support_rules(const op::gathering<Nd>& /*op*/) {
    return rule_list(rules::constant_indices<op::gathering<Nd>>);
}

constexpr auto support_rules(const op::embedding_lookup& /*op*/) {
    return rule_list(support_rules(op::gather{}), npuq::rules::one_type<1>);
}

constexpr auto support_rules(const op::dynamic_update_slice& /*op*/) {
    return rule_list(rules::constant_indices<op::dynamic_update_slice>);
}

constexpr auto support_rules(const op::circular_buffer& /*op*/) {
    return rule_list(
        rule{"every_run", "cycles_max must be 1, since only the CPU can end a run early", [](const call& c, interval) {
        return unless(c.as<op::circular_buffer>().cycles_max == 1, "it is ", c.as<op::circular_buffer>().cycles_max);
    }});
}

constexpr auto support_rules(const op::pow& /*op*/) { return rule_list(rules::byte_output); }
constexpr auto support_rules(const op::add_n& /*op*/) {
    return rule_list(rules::summed_types, rules::wide_temporaries);
}
constexpr auto support_rules(const op::cumsum& /*op*/) {
    return rule_list(rules::summed_types, rules::wide_temporaries);
}

constexpr auto support_rules(const op::log_softmax& /*op*/) {
    return rule_list(rules::byte_input, rules::last_axis<overflowing_row - 1>, rules::wide_temporaries);
}

constexpr auto support_rules(const op::topk_v2& /*op*/) {
    return rule_list(rules::byte_input, rules::last_axis<rank_count>, rules::wide_temporaries);
}

constexpr auto support_rules(const op::one_hot& /*op*/) {
    return rule_list(rules::wide_temporaries, rule{"one_hot_values", "the two values must be constants of one byte",
                                                   [](const call& c, interval) {
        for (const int i : {op::one_hot::on_input, op::one_hot::off_input})
            if (!c.input(i).is_constant || c.input(i).bytes() != 1)
                return format("input ", i, " is ", c.input(i).is_constant ? "" : "a computed ", c.input(i));
        return text{};
    }});
}

}  // namespace npuq::ethosu::u55
