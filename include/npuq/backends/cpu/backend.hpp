#pragma once

#include <npuq/backends/cpu/all.hpp>

// The CPU's back end. It runs every operator, and each of its tasks is one call of a kernel. A kernel is a struct of
// parameters with a function `run`, written once over the primitives in simd/.
namespace npuq::kernels {

class backend {
  public:
    using work = kernel_call;

    /// With `stripes`, its kernels can form cascades.
    constexpr backend(simd::unit unit, bool saves_memory, bool stripes)
        : unit_(unit), saves_memory_(saves_memory), stripes_(stripes) {}

    constexpr plan::backend_traits traits() const {
        return {.name = "cpu",
                .alignment = max(16, unit_.bytes()),
                .convolves_into_views = convolves_into_views(unit_, saves_memory_)};
    }

    static constexpr auto rules_for(const an_operator auto& /*op*/) { return rule_list(); }

    constexpr lowering context(plan::lowering_context base) {
        return {std::move(base), works, unit_, saves_memory_, stripes_};
    }

    static constexpr void for_each_address(work& w, auto visit) {
        for (address& at : w.step.operands) visit(at);
    }

    static constexpr plan::footprint footprint_of(const work& w, const list<plan::buffer>& buffers) {
        const auto& [step, overwrites, striping] = w;
        plan::footprint task{.rows = striping.rows,
                             .takes_stripes = striping.rows.output > 1,
                             .written = {0, limits::arena_bytes},
                             .lead = overwrites.lead,
                             .overlaps_only_exactly = overwrites.only_exactly};
        const int images = striping.row_bytes.size();
        const int output = images > 0 ? striping.output : overwrites.inputs.empty() ? -1 : overwrites.output;
        plan::access* next_input = task.inputs;
        for (int i = 0; i < step.operands.size(); ++i) {
            const address at = step.operands[i];
            const bool overwritable = overwrites.inputs.contains(i);
            if (i != output && i >= images && !overwritable) {
                task.others.add(at.buffer);
                continue;
            }
            plan::access& image = i == output ? task.output : *next_input++;
            image.buffer = at.buffer;
            if (i < images) {
                const int bytes = buffers[at.buffer].bytes, row_bytes = image.row_bytes = striping.row_bytes[i];
                if (at.offset == 0 && bytes % row_bytes == 0 && step.rows.rings[i] > 1) image.rows = bytes / row_bytes;
            }
            image.may_overlap = overwritable && starts_as_its_output(step, i, output);
            // The stripes of a window would read rows that earlier stripes have overwritten.
            image.in_place = image.may_overlap && overwrites.lead <= 0 && striping.rows.span(2) == 2;
        }
        return task;
    }

    /// A rough count, which only has to rank the ways of striping one model.
    constexpr list<plan::configuration> configurations(int index, const plan::situation& asked,
                                                       const plan::builder& /*plan*/) const {
        constexpr int cycles_for_a_call = 4000;  // this also stands for the code that each stripe adds
        const row_access& striping = works[index].striping;
        if (striping.row_bytes.empty()) return {plan::configuration{}};
        // Each stripe stages the rows around it again.
        const int halo_bytes = (striping.rows.dilated_size() - 1) * striping.row_bytes[0];
        const i64 cycles = (asked.rows == 0 ? striping.rows.output : asked.rows) * striping.row_cycles +
                           cycles_for_a_call + halo_bytes;
        return {plan::configuration{.direct = {.compute = cycles}}};
    }

    /// The order of its weights does not depend on the schedule, so lowering has added their encoders.
    static constexpr void encode(int /*index*/, const plan::configuration& /*chosen*/, plan::builder& /*plan*/) {}

    constexpr void emit(const list<plan::scheduled_stripe>& stripes, plan::link_context& link) const {
        bool state_written = link.follows_state_write;
        for (const plan::scheduled_stripe& stripe : stripes) {
            const plan::task& task = link.tasks[stripe.task];
            plan::step& s = link.out.steps[link.out.steps.add(works[task.work].step)];
            s.node = task.node;
            s.follows_state_write = state_written;
            state_written = state_written || task.writes_state;
            if (stripe.rows == 0) continue;
            s.rows.first = stripe.first_row;
            s.rows.end = stripe.first_row + stripe.rows;
            for (int i = 0; i < works[task.work].striping.row_bytes.size(); ++i)
                if (const int rows = link.out.buffers[s.operands[i].buffer].rolling_rows; rows > 0)
                    s.rows.rings[i] = rows;
        }
    }

    static constexpr text print(const work& w) { return format("a kernel with ", w.step.operands.size(), " operands"); }

    list<work> works;

  private:
    /// Whether an input and the output each start their buffer, and no other input is in the same buffer.
    static constexpr bool starts_as_its_output(const plan::step& step, int input, int output) {
        const address in = step.operands[input], out = step.operands[output];
        for (int i = 0; i < step.operands.size(); ++i)
            if (i != input && step.operands[i].buffer == in.buffer && step.operands[i] != out) return false;
        return in.offset == 0 && out.offset == 0;
    }

    simd::unit unit_;
    bool saves_memory_, stripes_;
};

static_assert(plan::backend<backend>);

}  // namespace npuq::kernels
