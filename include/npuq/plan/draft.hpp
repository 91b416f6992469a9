#pragma once

#include <npuq/graph/graph.hpp>
#include <npuq/plan/piece.hpp>

namespace npuq::plan {

/// The memories of a running model. The first three are the NPU's regions of the same numbers.
enum class region : int { constants, arena, fast };
inline constexpr int region_count = 3;

struct buffer {
    region where = region::arena;
    int bytes = 0;  ///< of a constant buffer, known once its pieces are rendered
    byte_view name{};
    bool permanent = false;  ///< shares its bytes with nothing, whenever it is used
    int offset = 0;          ///< in its region, once it is placed
};

/// A byte of a buffer.
struct place {
    int buffer = -1;
    int offset = 0;

    constexpr bool exists() const { return buffer >= 0; }
    constexpr place operator+(int bytes) const { return {buffer, offset + bytes}; }
    friend constexpr bool operator==(place, place) = default;
};

/// One call of a CPU kernel, or of the NPU.
struct step {
    static constexpr int most_operands = 12;

    int node = 0;  ///< the operator's index in the user's model
    u32 kernel = 0;
    int variant = 0;
    erased<64> parameters;
    small_list<place, most_operands> operands;
};

/// The step that hands a payload to the device. Operands: payload, constants, arena, fast memory.
struct npu_call {
    static constexpr std::string_view name = "npu";

    int payload_bytes = 0, constant_bytes = 0, arena_bytes = 0, fast_bytes = 0;
    int first_operation = 0, operations = 0;  ///< those that it runs, for a stream of npuq's own
};

/// An input or an output of the model.
struct port {
    place at;
    tensor_info tensor;
};

/// A model as steps over buffers that have no address yet.
struct draft {
    list<buffer> buffers;
    list<piece> pieces;  ///< in the order of their buffers
    list<step> steps;
    list<port> inputs, outputs;
};

}  // namespace npuq::plan
