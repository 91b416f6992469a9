#pragma once

#include <npuq/backends/ethosu/basic_emitter.hpp>
#include <npuq/backends/ethosu/u55/shram.hpp>

namespace npuq::ethosu::u55 {

/// Turns operations whose buffers are placed into one payload, with the LUT loads and waits that they need.
class emitter : public basic_emitter<code> {
  public:
    constexpr emitter(const hardware& npu, const list<plan::buffer>& buffers, list<u32>& out)
        : basic_emitter({.configuration_word = npu.configuration_word(),
                         .architecture = payload::architecture,
                         .dmas_in_flight = npu.dmas_in_flight,
                         .lut_address = (npu.banks - table_banks) * bank_bytes,
                         .overwrites_luts = npu.tables_share_banks()},
                        buffers, out),
          npu_(npu) {
        if (npu.product == 1) out_.set(code::parallel_mode, npu.cores - 1);
    }

    /// The operation must stay where it is until the next kernel has been emitted.
    constexpr void emit(const operation& op) {
        constexpr code commands[] = {code::conv, code::depthwise, code::pool, code::elementwise};
        const int lut_slot = load_lut(op);
        accesses touched{.ifm = addresses_of(buffers_, op.ifm),
                         .ifm2 = addresses_of(buffers_, op.ifm2),
                         .ofm = addresses_of(buffers_, op.ofm),
                         .uses_luts = op.lut.exists(),
                         .writes_luts = npu_.tables_share_banks()};
        set_ifm(op);
        set_ofm(op, lut_slot);
        if (op.kind == operation_kind::elementwise) set_elementwise(op);
        else set_window(op);
        if (op.weights.exists()) touched.weights = set_weights(op.weights, weight_registers, 2 * npu_.cores);
        set_block(op);
        out_.set(code::blockdep, block_dependency_of(op, touched));
        wait(code::dma_wait, dmas_, touched);
        out_.command(commands[static_cast<int>(op.kind)], op.mode);
        kernels_.start(touched);
        previous_ = &op;
        previous_accesses_ = touched;
        has_previous_ = true;
    }

  private:
    static constexpr stream_registers weight_registers[] = {{code::scale_base, code::scale_length},
                                                            {code::weight_base, code::weight_length},
                                                            {code::scale1_base, code::scale1_length},
                                                            {code::weight1_base, code::weight1_length}};

    constexpr int block_dependency_of(const operation& op, const accesses& touched) const {
        if (!has_previous_) return 0;
        const bool overwrites_lut_in_use = npu_.tables_share_banks() && previous_->lut.exists() && !op.lut.exists();
        if (overwrites_lut_in_use) return 0;
        return block_dependency(*previous_, previous_accesses_, op, touched,
                                {.largest = largest_block_dependency, .ifm_unit = npu_.micro_block});
    }

    static constexpr int format_of(const feature_map& map, field size) {
        return precision::is_signed(map.type != element_type::uint8) | size(bytes_of(map.type) / 2) |
               precision::bricks(map.is_nhcwb16());
    }

    constexpr void set_ifm(const operation& op) {
        set_map(port::ifm, op.ifm);
        out_.set(code::ifm_depth_m1, op.ifm.shape.depth - 1);
        out_.set(code::ifm_zero_point, op.ifm.zero_point);
        out_.set(code::ifm_precision,
                 format_of(op.ifm, precision::input_size) | precision::operand_scaling(op.scaling) |
                     precision::rounding(op.operands_round_once ? rounding_mode::natural : rounding_mode::twice));
        out_.set(code::ifm_upscale, static_cast<int>(op.upscale));
    }

    constexpr void set_ofm(const operation& op, int lut_slot) {
        const feature_map& map = op.ofm;
        set_map(port::ofm, map);
        set_ofm_shape(map.shape);
        out_.set(code::ofm_zero_point, map.zero_point);
        const bool global_scale = op.kind == operation_kind::pool || op.is(elementwise_mode::add) ||
                                  op.is(elementwise_mode::sub) || op.is(elementwise_mode::mul) ||
                                  op.is(elementwise_mode::abs) || op.is(elementwise_mode::leaky_relu);
        out_.set(code::ofm_precision, format_of(map, precision::output_size) | precision::global_scale(global_scale) |
                                          precision::rounding(op.rounding));
        if (!op.weights.exists()) out_.set(code::ofm_scale, op.output_scale.shift, op.output_scale.value);

        constexpr int built_in[] = {activation_word::none, activation_word::tanh, activation_word::sigmoid};
        // A LUT of 32-bit entries is indexed by an int8.
        const bool as_int8 = lut_slot >= 0 && map.type == element_type::int32;
        const interval limits = range_of(as_int8 ? element_type::int8 : map.type);
        out_.set(code::activation, lut_slot < 0 ? built_in[static_cast<int>(op.function)]
                                                : activation_word::function(activation_word::first_table + lut_slot) |
                                                      activation_word::range(as_int8 ? activation_word::int8_range
                                                                                     : activation_word::output_range));
        out_.set(code::activation_min, static_cast<int>(max(limits.low, op.range.low)));
        out_.set(code::activation_max, static_cast<int>(min(limits.high, op.range.high)));
    }

    constexpr void set_elementwise(const operation& op) {
        if (op.is(elementwise_mode::add) || op.is(elementwise_mode::sub)) {
            out_.set(code::opa_scale, op.first_scale.shift, op.first_scale.value);
            out_.set(code::opb_scale, 0, op.second_scale.value);
        }
        if (!op.ifm2.exists() && !op.has_scalar) return;
        const volume &full = op.ofm.shape, &own = op.ifm2.shape;
        if (op.has_scalar) out_.set(code::ifm2_scalar, op.scalar);
        else set_map(port::ifm2, op.ifm2);
        out_.set(code::ifm2_zero_point, op.ifm2.zero_point);
        out_.set(code::ifm2_precision, format_of(op.ifm2, precision::input_size));
        out_.set(code::ifm2_broadcast,
                 broadcast::reversed(op.reversed) | (op.has_scalar ? broadcast::scalar(true)
                                                                   : broadcast::height(own.height != full.height) |
                                                                         broadcast::width(own.width != full.width) |
                                                                         broadcast::depth(own.depth != full.depth)));
    }

    constexpr void set_block(const operation& op) {
        const shram_budget budget{op, npu_};
        const int input_end = output_banks + budget.input_banks(op.block),
                  accumulators = budget.accumulator_start(op.block);
        set_block_shape(op.block);
        out_.set(code::ifm_ib_end, op.kind == operation_kind::elementwise ? accumulators : input_end);
        out_.set(code::ab_start, accumulators);
        if (op.ifm2.exists() || op.has_scalar) out_.set(code::ifm2_ib_start, input_end);
        out_.set(code::acc_format,
                 static_cast<int>(op.wide_accumulators() ? accumulator_format::int40 : accumulator_format::int32));
    }

    const hardware& npu_;
    const operation* previous_ = nullptr;
    accesses previous_accesses_;
    bool has_previous_ = false;
};

}  // namespace npuq::ethosu::u55
