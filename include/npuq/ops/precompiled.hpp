#pragma once

#include <npuq/ops/operator.hpp>

namespace npuq::op {

/// A command stream from Vela. In a file, its inputs are those that `tflite::schema::ethos_u` names, and the reader
/// adds the file's memory plan as a last one. vela/import.hpp takes the plan and the scratch memory out before
/// validation, which leaves the payload, the constants and the tensors that the stream reads.
struct precompiled {
    static constexpr std::string_view name = "ethos-u";
    static constexpr signature takes{
        .inputs = {2, many}, .types = {element_type::uint8}, .outputs = {0, many}, .opaque_inputs = true};

    int arena_offset = 0, arena_bytes = 0;  ///< of the scratch memory, in Vela's plan
    int fast_bytes = 0;
    flag from_npuq{};  ///< npuq wrote the file

    static constexpr inferred infer(const call& c) {
        list<shape> shapes;
        for (int i = 0; i < c.output_count(); ++i) shapes.add(c.output(i).shape);
        return shapes;
    }
};

}  // namespace npuq::op
