#pragma once

#include <npuq/backends/ethosu/u55/emitter.hpp>
#include <npuq/compiler/schedule.hpp>
#include <npuq/plan/image.hpp>

namespace npuq::compiler {

/// What a model needs.
struct statistics {
    int arena_bytes = 0;  ///< the working memory that the user provides, fast memory included
    int fast_start = 0;   ///< where the fast memory starts in it
    int state_bytes = 0;  ///< apart from the arena, since models that share one keep their own
    int sram_bytes = 0;
    int flash_bytes = 0;
    int cpu_operators = 0;
};

/// The commands of the image up to byte `end` that no earlier mark has are those of an operator.
struct mark {
    int end = 0, node = 0;
};

/// The operator whose commands hold a byte of the image, or -1.
NPUQ_PER_ISA constexpr int operator_at(const auto& marks, i64 offset) {
    for (const mark& m : marks)
        if (offset >= 0 && offset < m.end) return m.node;
    return -1;
}

/// The last stage's result. A place's `buffer` is now the number of its region.
struct program {
    violations refusals{};
    list<plan::step> steps{};
    list<plan::io_tensor> inputs{}, outputs{};
    list<plan::initial_state> first_values{};
    list<plan::buffer> buffers{};
    list<u32> commands{};
    statistics size{};
    list<mark> marks{};
    list<plan::allocation> arena{};  ///< copies of weights have no buffer
    list<int> timeline{};            ///< the operator at each time of those
};

/// Writes a program's flash_bytes: the constants, and then the payloads.
constexpr void write_image(const list<plan::buffer>& buffers, const list<plan::encoded_chunk>& chunks,
                           const u32* commands, int count, u64* out) {
    out = plan::join_constants(buffers, chunks, out);
    for (int i = 0; i < count; i += 2) *out++ = commands[i] | u64{commands[i + 1]} << 32;
}

/// Schedules a lowered model whose constants are rendered, places it in memory, and writes its command streams.
class linker {
  public:
    constexpr linker(lowered model, const list<plan::encoded_chunk>& chunks, const settings& target)
        : target_(target),
          system_(target.system()),
          cpu_operators_(model.cpu_operators),
          constant_bytes_(plan::place_constants(model.draft.buffers, chunks, target.alignment())),
          schedule_({std::move(model.draft), std::move(model.operations)}, target),
          draft_(schedule_.model().draft) {
        for (plan::buffer& b : draft_.buffers)
            if (b.where == plan::region::state)
                b.offset =
                    static_cast<int>(std::exchange(state_bytes_, state_bytes_ + round_up(b.bytes, target.alignment())));
    }

    constexpr program run() {
        const options& chosen = target_.options;
        const bool limited = chosen.sram_limit < limits::arena_bytes;
        const i64 room = dedicated() || !limited ? limits::arena_bytes : chosen.sram_limit - state_bytes_;
        schedule_.arrange(room);
        sizes_[0] = schedule_.chosen().bytes;
        if (sizes_[0] + state_bytes_ > limits::arena_bytes || constant_bytes_ > limits::file_bytes)
            out_.refusals.add(
                {"size", format("the model needs ", sizes_[0] + state_bytes_, " bytes of arena and ", constant_bytes_,
                                " of constants, above the limit of ", limits::arena_bytes)});
        else if (sizes_[0] > room) refuse_sram();
        else {
            make_streams(schedule_.ceiling_for_copies(room));
            emit();
        }
        if (out_.size.flash_bytes > chosen.flash_limit)
            out_.refusals.add(
                {"flash_limit", format("the model must fit in ", chosen.flash_limit, " bytes of flash"),
                 format("it needs ", out_.size.flash_bytes, ": raise the limit, or use a smaller model")});
        return std::move(out_);
    }

  private:
    constexpr bool dedicated() const { return target_.has_fast_memory(); }
    constexpr i64 sram_bytes() const { return dedicated() ? sizes_[1] : sizes_[0] + state_bytes_; }

    /// Copies of weights may go up to `limit` in the SRAM.
    constexpr void make_streams(i64 limit) {
        out_.buffers = draft_.buffers;
        list<plan::allocation> placed = schedule_.chosen().allocations;
        for (const plan::allocation& a : placed) out_.buffers[a.buffer].offset = static_cast<int>(a.offset);
        if (dedicated()) placed.clear();
        const list<scheduled_step> steps = schedule_.steps();
        for (const scheduled_step& s : steps) {
            out_.steps.add(s.step);
            streams_.add(ethosu::prefetcher{system_, out_.buffers, placed,
                                            dedicated() ? plan::region::fast : plan::region::arena, limit}
                             .run(s.kernels));
        }
        if (!std::is_constant_evaluated()) record(dedicated() ? schedule_.chosen().allocations : placed);
        for (const plan::allocation& a : placed)
            sizes_[dedicated() ? 1 : 0] = max(sizes_[dedicated() ? 1 : 0], a.offset + a.bytes);
    }

    /// For reports. The times of a cascade all count as its first, so they are spread out again.
    constexpr void record(const list<plan::allocation>& placed) {
        list<int> end_of(schedule_.model().slots.size());
        for (const group& g : schedule_.chosen().groups) end_of[g.first] = g.last;
        for (plan::allocation a : placed) {
            a.live.last = end_of[a.live.last];
            if (a.buffer >= draft_.buffers.size()) a.buffer = -1;
            out_.arena.add(a);
        }
        for (int time = 0; time < end_of.size(); ++time) out_.timeline.add(schedule_.model().node_at(time));
    }

    constexpr void refuse_sram() {
        const list<plan::allocation>& all = schedule_.chosen().allocations;
        const int time = plan::peak_of(all).time;
        text seen = format("the smallest limit that works is ", sram_bytes(), "; the peak is at operator ",
                           schedule_.model().node_at(time));
        const char* separator = ", with ";
        for (const plan::allocation& a : all) {
            if (!a.live.meets({time, time})) continue;
            const byte_view name = draft_.buffers[a.buffer].name;
            seen << std::exchange(separator, ", ") << (name.size > 0 ? format(name) : format("an unnamed buffer"))
                 << " (" << a.bytes << ')';
        }
        out_.refusals.add(
            {"sram_limit", format("the model must fit in ", target_.options.sram_limit, " bytes of SRAM"), seen});
    }

    constexpr address resolve(address at) const {
        const plan::buffer& b = out_.buffers[at.buffer];
        return {static_cast<int>(b.where), b.offset + at.offset};
    }

    constexpr void emit() {
        const int constants = static_cast<int>(constant_bytes_), arena = static_cast<int>(sizes_[0]),
                  fast = static_cast<int>(sizes_[1]), state = static_cast<int>(state_bytes_);

        bool state_written = false;
        for (int i = 0; i < streams_.size(); ++i) {
            plan::step& s = out_.steps[i];
            s.follows_state_write = state_written;
            state_written = state_written || s.writes_state;
            for (address& at : s.operands) at = resolve(at);
            if (!s.is_own_stream()) continue;
            s.operands = {{ethosu::constant_region, constants + 4 * out_.commands.size()},
                          {ethosu::constant_region},
                          {ethosu::arena_region},
                          {ethosu::fast_region},
                          {ethosu::state_region}};
            ethosu::emitter stream{target_.hardware(), out_.buffers, out_.commands};
            for (const ethosu::operation& op : streams_[i]) {
                stream.emit(op);
                if (op.is_transfer()) continue;

                if (out_.marks.empty()) out_.marks.add({constants, -1});
                if (out_.marks.back().node != op.node) out_.marks.add({0, op.node});
                out_.marks.back().end = constants + 4 * out_.commands.size();
            }
            const int bytes = stream.finish();
            if (bytes > ethosu::largest_stream_bytes)
                out_.refusals.add({"size", format("a command stream has ", bytes, " bytes, above the NPU's 16 MiB")});
            plan::npu_call call{{bytes, constants, arena, fast, state}};
            for (int input = 0; target_.options.caller_inputs && input < draft_.inputs.size(); ++input)
                call.bytes[s.operands.size()] = draft_.inputs[input].tensor.bytes(),
                s.operands.add({plan::region_count + input});
            s.parameters = erased<64>::from(call);
        }
        for (const plan::io_tensor& p : draft_.inputs) out_.inputs.add({resolve(p.at), p.tensor});
        for (const plan::io_tensor& p : draft_.outputs) out_.outputs.add({resolve(p.at), p.tensor});
        for (plan::initial_state first : draft_.first_values) {
            first.at = resolve(first.at);
            if (first.constant.exists()) first.constant = resolve(first.constant);
            out_.first_values.add(first);
        }
        const int fast_start = fast == 0 ? arena : round_up(arena, 32);
        out_.size = {
            fast_start + fast, fast_start, state, static_cast<int>(sram_bytes()), constants + 4 * out_.commands.size(),
            cpu_operators_};
    }

    const settings& target_;
    ethosu::system system_;
    int cpu_operators_;
    i64 constant_bytes_, state_bytes_ = 0;
    scheduler schedule_;
    plan::draft& draft_;
    list<list<ethosu::operation>> streams_;  ///< for each step
    i64 sizes_[2]{};                         ///< of the arena, and of fast memory
    program out_;
};

constexpr program link(lowered model, const list<plan::encoded_chunk>& chunks, const settings& target) {
    if (!model.refusals.empty()) return {std::move(model.refusals)};
    return linker{std::move(model), chunks, target}.run();
}

}  // namespace npuq::compiler
