#pragma once

#include <npuq/host/compilation.hpp>
#include <npuq/host/estimate.hpp>
#include <npuq/host/figures.hpp>

// Shares the estimated cycles and the traffic of the command streams out among the layers.
namespace npuq::host {

/// Listens to the estimate of one stream. Each kernel gets the time from the end of the one before it to its own end.
class stream_accountant {
  public:
    stream_accountant(const compilation& compiled, int position, const std::map<i64, int>& owners, layer_map& layers)
        : program_(compiled.program),
          step_(program_.steps[position]),
          memory_(memory_of(compiled.target)),
          runs_(plan::repetitions(program_.steps, position)),
          owners_(owners),
          layers_(layers),
          last_(&layers[step_.node]) {}

    /// `cost(ports, memory)` prices the operation with other ports and memories.
    void on_operation(const ethosu::operation& op, const ethosu::traffic& from, const auto& cost) {
        // A memory that moves one byte in a cycle turns the cycles of a port into its bytes.
        constexpr memory_timing bytewise{.bytes_per_cycle = 1, .burst_bytes = 1, .latency = 0};
        const auto add = [&](plan::port_index ethosu::traffic::* operand, i64 memory_traffic::* kind) {
            ethosu::traffic alone{.weight_bytes = from.weight_bytes};
            alone.*operand = plan::external_port;
            pending_[physical(from.*operand)].*kind +=
                runs_ * cost(alone, plan::memory_system{.timings = {bytewise, bytewise}}).bus[plan::external_port];
        };
        add(&ethosu::traffic::ifm, &memory_traffic::read);
        add(&ethosu::traffic::ofm, &memory_traffic::written);
        if (op.ifm2.exists()) add(&ethosu::traffic::ifm2, &memory_traffic::read);
        if (from.weight_bytes > 0) add(&ethosu::traffic::weights, &memory_traffic::constants);

        // Only its commands tell what a stream from Vela multiplies.
        using enum ethosu::operation_kind;
        if (summary::layer& whole = layers_[step_.node];
            whole.type == op::precompiled::name && (op.kind == convolution || op.kind == depthwise))
            whole.macs += op.ofm.shape.elements() * op.rows.kernel_size * op.columns.kernel_size *
                          (op.kind == convolution ? op.ifm.shape.depth : 1);
    }

    void on_cost(const plan::kernel_cost& cost) { cost_ = cost; }

    /// Constants count for the layer that owns them, however early they are fetched.
    void on_dma(const simulation::dma_transfer& dma) {
        const bool is_constant = dma.from_region == static_cast<int>(plan::region::constants);
        const auto after = owners_.upper_bound(dma.from_offset);
        const bool is_owned = is_constant && after != owners_.begin() && !program_.marks.empty();
        summary::layer& layer = is_owned ? layers_[std::prev(after)->second] : layer_at(dma.offset);
        const auto add = [&](int region, i64 memory_traffic::* kind) {
            traffic_of(layer, simulation::port_of(region, memory_)).*
                (is_constant ? &memory_traffic::constants : kind) += runs_ * dma.bytes;
        };
        add(dma.from_region, &memory_traffic::read);
        if (dma.to_region != ethosu::shram_region)
            add(ethosu::u85::dma_region::region.of(dma.to_region), &memory_traffic::written);
    }

    void on_kernel(int offset, i64 end) {
        last_ = &layer_at(offset);
        last_->place = "npu";
        last_->runs = runs_;
        last_->sram_traffic += std::exchange(pending_[plan::sram_port], {});
        last_->external_traffic += std::exchange(pending_[plan::external_port], {});
        add_period(offset, end);
    }

    /// What follows the last kernel counts for its layer.
    void finish(int payload_bytes, i64 end) {
        cost_ = {};
        add_period(payload_bytes - ethosu::payload::header_bytes, end);
    }

  private:
    /// In sram_only mode, both ports lead to the SRAM.
    plan::port_index physical(plan::port_index port) const {
        return memory_.mode == memory_mode::sram_only ? plan::sram_port : port;
    }

    memory_traffic& traffic_of(summary::layer& layer, plan::port_index port) const {
        return physical(port) == plan::sram_port ? layer.sram_traffic : layer.external_traffic;
    }

    summary::layer& layer_at(int offset) {
        const int marked =
            plan::operator_at(program_.marks, step_.operands[0].offset + ethosu::payload::header_bytes + offset);
        return layers_[marked < 0 ? step_.node : marked];
    }

    /// Gives the latest layer the commands up to an offset, and the time up to a cycle.
    void add_period(int offset, i64 end) {
        traffic_of(*last_, plan::external_port).constants += runs_ * (offset - std::exchange(offset_, offset));
        i64 left = end - std::exchange(end_, end);
        last_->estimated_cycles += runs_ * left;
        const auto spend = [&](bottleneck on, i64 most) {
            const i64 cycles = min(most, left);
            last_->cycles_by_bottleneck[static_cast<std::size_t>(on)] += runs_ * cycles;
            left -= cycles;
        };
        const i64 busy = cost_.cycles();
        const plan::port_index slower = busy == cost_.bus[plan::sram_port] ? plan::sram_port : plan::external_port;
        spend(busy == cost_.compute                 ? bottleneck::compute
              : physical(slower) == plan::sram_port ? bottleneck::sram
                                                    : bottleneck::external,
              busy);
        spend(bottleneck::latency, cost_.fill + std::exchange(drain_, cost_.drain));
        spend(bottleneck::fetching, left);
    }

    const plan::program& program_;
    const plan::step& step_;
    plan::memory_system memory_;
    i64 runs_;
    const std::map<i64, int>& owners_;  ///< the layer of each constant, by its offset
    layer_map& layers_;
    summary::layer* last_;  ///< of the latest kernel

    memory_traffic pending_[2]{};  ///< for each port, of the operations since then
    plan::kernel_cost cost_{};
    i64 end_ = 0, drain_ = 0;
    int offset_ = 0;
};

/// The estimate takes its listener by value, so this refers to one.
struct accountant_ref {
    stream_accountant& to;

    void on_operation(const ethosu::operation& op, const ethosu::traffic& from, const auto& cost) const {
        to.on_operation(op, from, cost);
    }
    void on_cost(const plan::kernel_cost& cost) const { to.on_cost(cost); }
    void on_dma(const simulation::dma_transfer& dma) const { to.on_dma(dma); }
    void operator()(int offset, i64 end) const { to.on_kernel(offset, end); }
};

/// Returns the estimated cycles of one run.
inline i64 add_npu_work(const compilation& compiled, layer_map& layers) {
    std::map<i64, int> owners;
    for (const plan::buffer& b : compiled.program.buffers)
        if (b.where == plan::region::constants && b.bytes > 0 && b.node >= 0) owners[b.offset] = b.node;
    const list<plan::step>& steps = compiled.program.steps;
    i64 total = 0;
    for (int position = 0; position < steps.size(); ++position) {
        if (!steps[position].calls_npu()) continue;
        const std::span<const std::byte> payload = compiled.payload_of(steps[position]);
        stream_accountant accountant{compiled, position, owners, layers};
        const i64 cycles = estimate_cycles(payload, compiled.target, accountant_ref{accountant});
        accountant.finish(static_cast<int>(payload.size()), cycles);
        total += plan::repetitions(steps, position) * cycles;
    }
    return total;
}

inline i64 estimated_cycles(const compilation& compiled) {
    layer_map layers;
    return add_npu_work(compiled, layers);
}

}  // namespace npuq::host
