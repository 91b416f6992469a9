#pragma once

#include <npuq/readers/tflite/reader.hpp>
#include <npuq/readers/tosa/reader.hpp>

// Tells the format of a model from its bytes.
namespace npuq {

/// A FlatBuffer names its format in its second four bytes.
constexpr bool has_identifier(byte_view file, std::string_view start) {
    constexpr int at = tflite::schema::identifier_at;
    return file.size >= tflite::schema::header_bytes && file.slice(at, static_cast<int>(start.size())).spells(start);
}

constexpr bool is_tosa(byte_view file) { return has_identifier(file, tosa::schema::identifier); }

/// What to do with a file that holds a model in a form that npuq does not read; empty for any other.
constexpr std::string_view other_format_advice(byte_view file) {
    if (has_identifier(file, "ET"))
        return "the file is an ExecuTorch program: call dump_intermediate_artifacts_to(folder) on the "
               "EthosUCompileSpec when you export the model, and give npuq the .tosa file from that folder";
    const auto starts_with = [&](std::string_view start) {
        return to_size(file.size) >= start.size() && file.slice(0, static_cast<int>(start.size())).spells(start);
    };
    if (!has_identifier(file, tflite::schema::identifier) && (starts_with("ML\xefR") || starts_with("module")))
        return "the file is MLIR: make a .tosa file of it with tosa-opt --tosa-serialize";
    return {};
}

/// `MayBeTosa` is false where the file is known not to be, so that its reader is not instantiated.
template <class Operators, bool MayBeTosa = true>
constexpr graph read_model(byte_view file, violations& found) {
    if constexpr (MayBeTosa)
        if (is_tosa(file)) return tosa::reader<Operators>{file, found}.read();
    const std::string_view advice = other_format_advice(file);
    if (advice.empty()) return tflite::reader<Operators>{file, found}.read();
    found.add({"file", format(advice)});
    return {};
}

}  // namespace npuq
