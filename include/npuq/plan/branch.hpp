#pragma once

#include <npuq/base/list.hpp>
#include <npuq/plan/step.hpp>

// Steps run in their order, except where a branch says otherwise. Until the program is linked, a branch names a label.
namespace npuq::plan {

/// The parameters of a step that goes on at another. If it has an operand, that is a Boolean, and it branches only if
/// that is false.
struct branch {
    static constexpr std::string_view name = "branch";

    int target = 0;  ///< the number of a label; in a linked program, the position of a step
    int rounds = 1;  ///< if it ends a loop whose count is known: that count
};

/// The parameters of a step that does nothing, and that the linker drops. The buffers among its operands must hold
/// their data up to here, which is how they outlive the rounds of a loop.
struct label {
    static constexpr std::string_view name = "label";

    int number = 0;
};

/// Drops the labels, and gives each branch the position of the step after its own.
constexpr void resolve_labels(list<step>& steps) {
    list<int> position_of;
    int kept = 0;
    for (int i = 0; i < steps.size(); ++i) {
        if (steps[i].kernel != id_of<label>) {
            if (kept++ != i) steps[kept - 1] = steps[i];
            continue;
        }
        const int number = steps[i].parameters.as<label>().number;
        position_of.resize(max(position_of.size(), number + 1));
        position_of[number] = kept;
    }
    if (position_of.empty()) return;
    steps.resize(kept);
    for (step& s : steps) {
        if (s.kernel != id_of<branch>) continue;
        const auto named = s.parameters.as<branch>();
        s.parameters = erased<64>::from(branch{position_of[named.target], named.rounds});
    }
}

/// How often an estimate counts the step at a position. A loop whose count is not known counts once, and so does each
/// side of an IF.
constexpr i64 repetitions(const auto& steps, int position) {
    i64 count = 1;
    for (int i = position; i < steps.size(); ++i)
        if (steps[i].kernel == id_of<branch>)
            if (const auto back = steps[i].parameters.template as<branch>(); back.target <= position)
                count = min(count * back.rounds, limits::loop_rounds);
    return count;
}

}  // namespace npuq::plan
