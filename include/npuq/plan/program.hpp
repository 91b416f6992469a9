#pragma once

#include <npuq/ir/violation.hpp>
#include <npuq/plan/chunk.hpp>
#include <npuq/plan/step.hpp>
#include <npuq/plan/task.hpp>

// The forms that a model takes after its graph.
namespace npuq::plan {

/// A model as tasks over buffers.
struct lowered_program {
    list<buffer> buffers{};
    list<chunk> chunks{};  ///< in the order of their buffers
    list<task> tasks{};
    list<io_tensor> inputs{}, outputs{};
    list<initial_state> initial_states{};
};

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

/// A compiled model. The `buffer` of each address in it is now the number of a region.
struct program {
    violations refusals{};
    list<step> steps{};
    list<io_tensor> inputs{}, outputs{};
    list<initial_state> initial_states{};
    list<buffer> buffers{};
    list<u32> commands{};
    statistics size{};
    list<mark> marks{};

    // Only reports need these two.
    list<allocation> arena{};
    list<int> timeline{};  ///< the operator at each time of those
};

}  // namespace npuq::plan
