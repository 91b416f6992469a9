#pragma once

#include <npuq/base/device.hpp>
#include <npuq/ir/graph.hpp>
#include <npuq/ir/operand.hpp>
#include <npuq/ir/window_axis.hpp>
#include <npuq/plan/chunk.hpp>

namespace npuq::plan {

/// The memories of a running model. They are the NPU's regions of the same numbers.
enum class region : int { constants, arena, fast, state };
inline constexpr int region_count = 4;

struct buffer {
    region where = region::arena;
    int bytes = 0;  ///< of a constant buffer, known once its pieces are rendered
    byte_view name{};
    int offset = 0;  ///< in its region, once it is placed
    int node = -1;   ///< the operator whose constants it holds
};

/// The step that hands a payload to the device. Operands: payload, and then each region.
struct npu_call {
    static constexpr std::string_view name = "npu";

    int bytes[1 + job::most_regions]{};  ///< of each operand
    flag from_vela{};
    int first_operation = 0, operations = 0;  ///< those that it runs, for a stream of npuq's own
};

/// The step that stands for an operator that an interpreter runs. Operands: the inputs that are not constant, and then
/// the outputs.
struct interpreted_call {
    static constexpr std::string_view name = "interpreted";
};

/// Lets a kernel's output overlap an input, if it starts at least `lead` bytes before that.
struct overwriting {
    int output = 0;
    small_list<int, 2> inputs{};  ///< any one of them; all are positions among the operands
    int lead = 0;
    bool only_exactly = false;  ///< both must start at one address
};

/// How a kernel that can compute any range of its output rows reads and writes its first operands, which are images.
struct row_access {
    window_axis rows{};
    int output = 0;                  ///< its position
    small_list<int, 3> row_bytes{};  ///< empty for a kernel that cannot
    i64 row_cycles = 0;              ///< roughly
};

/// The output rows that one call of such a kernel computes. Each image holds its rows at their numbers modulo a count.
struct stripe {
    int first, end;
    int rings[3];

    NPUQ_PER_ISA constexpr int in_rolling_buffer(int image, int row) const { return row % rings[image]; }
};

/// One call of a CPU kernel, or of the NPU.
struct step {
    static constexpr int most_operands = 16;

    int node = 0;  ///< the operator's index in the user's model
    u32 kernel = 0;
    int variant = 0;
    erased<64> parameters;
    small_list<address, most_operands> operands;

    overwriting overwrites{};
    row_access striping{};
    stripe rows{0, 0, {1, 1, 1}};
    bool writes_state = false;
    bool follows_state_write = false;  ///< an earlier step of the run may have changed the model's state

    constexpr bool takes_stripes() const { return !striping.row_bytes.empty(); }

    constexpr bool calls_npu() const { return kernel == id_of<npu_call>; }

    /// A stream of npuq's own gets its operands when it is linked.
    constexpr bool is_own_stream() const { return operands.empty() && calls_npu(); }
};

/// An input or an output of the model.
struct io_tensor {
    address at;
    tensor_info tensor;
};

/// The position of the port with this name, or else the count of ports.
constexpr int find_by_name(const auto& ports, std::string_view name) {
    int index = 0;
    while (index < ports.size() && !ports[index].tensor.alias.spells(name) && !ports[index].tensor.name.spells(name))
        ++index;
    return index;
}

/// What state holds before the first run: a constant, or else one byte again and again.
struct initial_state {
    address at;
    int bytes = 0;
    address constant;
    u8 filler = 0;
};

/// A model as steps over buffers that have no address yet.
struct draft {
    list<buffer> buffers;
    list<chunk> chunks;  ///< in the order of their buffers
    list<step> steps;
    list<io_tensor> inputs, outputs;
    list<initial_state> first_values;
};

}  // namespace npuq::plan
