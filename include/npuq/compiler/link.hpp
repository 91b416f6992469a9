#pragma once

#include <npuq/compiler/lower.hpp>
#include <npuq/ethosu/bricks.hpp>
#include <npuq/ethosu/emitter.hpp>
#include <npuq/ethosu/prefetch.hpp>
#include <npuq/plan/arena.hpp>
#include <npuq/plan/image.hpp>

namespace npuq::compiler {

/// What a model needs.
struct figures {
    int arena_bytes = 0;  ///< the working memory that the user provides, fast memory included
    int fast_start = 0;   ///< where the fast memory starts in it
    int state_bytes = 0;  ///< apart from the arena, since models that share one keep their own
    int sram_bytes = 0;
    int flash_bytes = 0;
    int cpu_operators = 0;
};

/// The last stage's result. A place's `buffer` is now the number of its region.
struct program {
    violations refusals{};
    list<plan::step> steps{};
    list<plan::port> inputs{}, outputs{};
    list<plan::first_value> first_values{};
    list<plan::buffer> buffers{};
    list<u32> commands{};
    figures size{};
};

/// Writes a program's flash_bytes: the constants, and then the payloads.
constexpr void write_image(const list<plan::buffer>& buffers, const list<plan::rendered>& pieces, const u32* commands,
                           int count, u64* out) {
    out = plan::join_constants(buffers, pieces, out);
    for (int i = 0; i < count; i += 2) *out++ = commands[i] | u64{commands[i + 1]} << 32;
}

/// Schedules a lowered model whose constants are rendered, places it in memory, and writes its command streams.
class linker {
  public:
    constexpr linker(const lowered& model, const list<plan::rendered>& pieces, const settings& target)
        : model_(model), target_(target) {
        buffers_ = model.draft.buffers;
        constant_bytes_ = plan::place_constants(buffers_, pieces, target.alignment());
        for (plan::buffer& b : buffers_)
            if (b.where == plan::region::state)
                b.offset =
                    static_cast<int>(std::exchange(state_bytes_, state_bytes_ + round_up(b.bytes, target.alignment())));
    }

    constexpr program run() {
        const bool for_speed = target_.options.optimise == goal::speed;
        arrange(for_speed);
        if (for_speed && !fits()) arrange(false);
        if (!fits()) refuse_sram();
        else if (constant_bytes_ > limits::file_bytes || sizes_[0] + sizes_[1] + state_bytes_ > limits::arena_bytes)
            out_.refusals.add(
                {"size", say("the model needs ", sizes_[0] + sizes_[1] + state_bytes_, " bytes of arena and ",
                             constant_bytes_, " of constants, above the limit of ", limits::arena_bytes)});
        else emit();
        return std::move(out_);
    }

  private:
    constexpr bool dedicated() const {
        return target_.has_npu() && target_.options.memory == memory_mode::dedicated_sram;
    }
    constexpr i64 sram_bytes() const { return dedicated() ? sizes_[1] : sizes_[0] + state_bytes_; }
    constexpr bool fits() const { return sram_bytes() <= target_.options.sram_limit; }

    constexpr void arrange(bool for_speed) {
        out_.buffers = buffers_;
        list<bool> shared(buffers_.size());
        for (const plan::step& s : model_.draft.steps)
            for (const place at : s.operands) shared[at.buffer] = true;
        for (const list<plan::port>* ports : {&model_.draft.inputs, &model_.draft.outputs})
            for (const plan::port& p : *ports) shared[p.at.buffer] = true;
        list<ethosu::operation> operations = model_.operations;
        ethosu::brick_chooser{out_.buffers, shared}.run(operations, for_speed);

        streams_.clear();
        for (const plan::step& s : model_.draft.steps) {
            list<ethosu::operation>& stream = streams_[streams_.add({})];
            if (!s.is_own_stream()) continue;
            const auto call = s.parameters.as<plan::npu_call>();
            stream.reserve(call.operations);
            for (int i = call.first_operation; i < call.first_operation + call.operations; ++i) {
                operations[i].block = ethosu::choose_block(operations[i], target_.hardware());
                stream.add(operations[i]);
            }
            if (for_speed && target_.options.memory != memory_mode::sram_only)
                stream =
                    ethosu::with_prefetch(stream, out_.buffers, dedicated() ? plan::region::fast : plan::region::arena);
        }
        place_buffers();
    }

    /// Time counts CPU steps and NPU operations.
    constexpr list<plan::lifetime> lifetimes() {
        list<plan::lifetime> live(out_.buffers.size());
        nodes_.clear();
        const auto touch = [&](place at) {
            if (at.exists()) live[at.buffer].touch(greatest(nodes_.size() - 1, 0));
        };
        for (const plan::port& p : model_.draft.inputs) touch(p.at);
        for (int i = 0; i < streams_.size(); ++i) {
            const plan::step& s = model_.draft.steps[i];
            if (!s.is_own_stream()) nodes_.add(s.node);
            for (const place at : s.operands) touch(at);
            for (const ethosu::operation& op : streams_[i]) {
                nodes_.add(op.node);
                for (const place at : {op.input.at, op.second.at, op.output.at, op.weights.copy}) touch(at);
            }
        }
        for (const plan::port& p : model_.draft.outputs) touch(p.at);
        return live;
    }

    constexpr void place_buffers() {
        const list<plan::lifetime> live = lifetimes();
        for (const int r : {0, 1}) {
            list<plan::allocation>& all = allocations_[r];
            all.clear();
            for (int i = 0; i < live.size(); ++i)
                if (out_.buffers[i].where == (r == 0 ? plan::region::arena : plan::region::fast) && live[i].used())
                    all.add({i, round_up(i64{out_.buffers[i].bytes}, target_.alignment()), live[i]});
            sizes_[r] = plan::place_all(all);
            for (const plan::allocation& a : all) out_.buffers[a.buffer].offset = static_cast<int>(a.offset);
        }
    }

    constexpr void refuse_sram() {
        const list<plan::allocation>& all = allocations_[dedicated() ? 1 : 0];
        const int time = plan::peak_of(all).time;
        text seen = say("the smallest limit that works is ", sram_bytes());
        if (time < nodes_.size()) seen << "; the peak is at operator " << nodes_[time];
        const char* separator = ", with ";
        for (const plan::allocation& a : all) {
            if (!a.live.meets({time, time})) continue;
            const byte_view name = out_.buffers[a.buffer].name;
            seen << std::exchange(separator, ", ") << (name.size > 0 ? say(name) : say("an unnamed buffer")) << " ("
                 << a.bytes << ')';
        }
        out_.refusals.add(
            {"sram_limit", say("the model must fit in ", target_.options.sram_limit, " bytes of SRAM"), seen});
    }

    constexpr place resolve(place at) const {
        const plan::buffer& b = out_.buffers[at.buffer];
        return {static_cast<int>(b.where), b.offset + at.offset};
    }

    constexpr void emit() {
        const int constants = static_cast<int>(constant_bytes_), arena = static_cast<int>(sizes_[0]),
                  fast = static_cast<int>(sizes_[1]), state = static_cast<int>(state_bytes_);
        out_.steps = model_.draft.steps;
        for (int i = 0; i < streams_.size(); ++i) {
            plan::step& s = out_.steps[i];
            for (place& at : s.operands) at = resolve(at);
            if (!s.is_own_stream()) continue;
            s.operands = {{ethosu::constant_region, constants + 4 * out_.commands.size()},
                          {ethosu::constant_region},
                          {ethosu::arena_region},
                          {ethosu::fast_region},
                          {ethosu::state_region}};
            ethosu::emitter stream{target_.hardware(), out_.buffers, out_.commands};
            for (const ethosu::operation& op : streams_[i]) stream.emit(op);
            const int bytes = stream.finish();
            if (bytes > ethosu::largest_stream_bytes)
                out_.refusals.add({"size", say("a command stream has ", bytes, " bytes, above the NPU's 16 MiB")});
            s.parameters = erased<64>::from(plan::npu_call{{bytes, constants, arena, fast, state}});
        }
        for (const plan::port& p : model_.draft.inputs) out_.inputs.add({resolve(p.at), p.tensor});
        for (const plan::port& p : model_.draft.outputs) out_.outputs.add({resolve(p.at), p.tensor});
        for (plan::first_value first : model_.draft.first_values) {
            first.at = resolve(first.at);
            if (first.constant.exists()) first.constant = resolve(first.constant);
            out_.first_values.add(first);
        }
        const int fast_start = fast == 0 ? arena : round_up(arena, 32);
        out_.size = {fast_start + fast,
                     fast_start,
                     state,
                     static_cast<int>(sram_bytes()),
                     constants + 4 * out_.commands.size(),
                     model_.cpu_operators};
    }

    const lowered& model_;
    const settings& target_;
    list<plan::buffer> buffers_;
    i64 constant_bytes_ = 0, state_bytes_ = 0;
    list<list<ethosu::operation>> streams_;  ///< for each step
    list<int> nodes_;                        ///< at each time
    list<plan::allocation> allocations_[2];  ///< in the arena, and in fast memory
    i64 sizes_[2]{};
    program out_;
};

constexpr program link(const lowered& model, const list<plan::rendered>& pieces, const settings& target) {
    if (!model.refusals.empty()) return {model.refusals};
    return linker{model, pieces, target}.run();
}

}  // namespace npuq::compiler
