#pragma once

#include <npuq/base/device.hpp>
#include <npuq/simulator/pipeline.hpp>
#include <npuq/simulator/weight_matrix.hpp>

#include <optional>
#include <string_view>

namespace npuq::simulation {

/// A simulated Ethos-U whose configuration is chosen at run time. It knows only the bytes of the job, which is a
/// command stream and the memory regions that it runs on.
///
/// `Execution` is the state of one generation of NPU during a stream, such as `execution` in machine.hpp. It can
/// `parse` a payload, `run` a command, put one `in_words`, and say whether one `acts`, that is, does more than to store
/// a value in a register. The message of a fault names the latest command that acts.
template <class Execution>
class basic_machine {
  public:
    using hardware = typename Execution::hardware;

    explicit basic_machine(const hardware& npu) : npu_(npu) {}

    /// Runs the commands in order, up to the first fault. The message of a failure is valid until the next call.
    status invoke(const job& work) {
        text position;
        try {
            const auto payload = Execution::parse(work.payload);
            expect(!payload.configuration || npu_.accepts(*payload.configuration), hazard::payload,
                   "the stream was compiled for another NPU than ", npu_.name);
            race_policy races{work};
            Execution state{npu_, work, weights_, races};
            for (const auto& c : payload.commands) {
                if (Execution::acts(c)) position = format(Execution::in_words(c), " at byte ", c.offset, ": ");
                expect((c.what == decltype(c.what)::stop) == (&c == &payload.commands.back()), hazard::registers,
                       "the last command, and no other, must be STOP");
                state.run(c);
                if (const std::optional<fault> race = races.take(); race && race_.empty())
                    race_ = in_words(position, *race);
            }
            expect(!payload.commands.empty(), hazard::payload, "the payload has no commands");
            return {};
        } catch (const fault& problem) {
            message_ = in_words(position, problem);
            return position.empty() ? status::not_started(message_.data()) : status::failure(message_.data());
        }
    }

    /// The first race in any stream from Vela that has run, or empty if there was none. Races, such as too large a
    /// BLOCKDEP or a missing wait, are the hazards H3 and H4 of docs/simulator.md. Such a stream runs in program order
    /// and succeeds, but on a board its result may depend on timing.
    std::string_view tolerated_hazard() const { return race_.view(); }

  private:
    static text in_words(const text& position, const fault& problem) {
        text words = format(position, problem.words);
        if (problem.kind != hazard::payload) words << " (H" << static_cast<int>(problem.kind) << ')';
        return words;
    }

    hardware npu_;
    weight_cache weights_;
    text message_, race_;
};

}  // namespace npuq::simulation
