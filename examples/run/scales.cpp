// The scales that a TOSA file lacks.
#include "scales.hpp"

#include "files.hpp"

#include <nlohmann/json.hpp>

#include <climits>
#include <cmath>

namespace run {
namespace {

constexpr std::size_t largest_file = 1 << 20;

npuq::edge_scales scales_of(const nlohmann::json& all, const std::string& side, const npuq::graph& g,
                            const npuq::list<int>& edges) {
    const auto entries = all.at(side).get<std::vector<nlohmann::json>>();
    if (std::ssize(entries) != edges.size() || edges.size() > npuq::edge_scales::capacity())
        throw refusal{npuq::format("it has ", entries.size(), ' ', side, " and the model has ", edges.size(),
                                   "; they must be as many, and at most ", npuq::edge_scales::capacity())
                          .data()};
    npuq::edge_scales scales;
    for (const nlohmann::json& entry : entries) {
        const npuq::tensor_info& t = g.tensors[edges[scales.size()]];
        const std::string type{name_of(t.type)};
        const nlohmann::json shape = std::vector<int>{t.shape.begin(), t.shape.end()};
        if (entry.value("type", type) != type || (t.has_shape && entry.value("shape", shape) != shape))
            throw refusal{
                npuq::format("entry ", scales.size(), " of its ", side, " does not describe ", type, t.shape).data()};
        const nlohmann::json& zero_point = entry.at("zero_point");
        if (std::abs(zero_point.get<double>()) > INT_MAX || zero_point != zero_point.get<int>())
            throw refusal{"the zero point " + zero_point.dump() + " is no integer of 32 bits"};
        scales.add({.scale = entry.at("scale").get<float>(), .zero_point = zero_point.get<int>()});
    }
    return scales;
}

}  // namespace

void read_scales(const fs::path& path, const npuq::graph& g, npuq::options& chosen) {
    const bytes contents = read_file(path, largest_file);
    try {
        const nlohmann::json all = nlohmann::json::parse(contents);
        chosen.input_scales = scales_of(all, "inputs", g, g.inputs);
        chosen.output_scales = scales_of(all, "outputs", g, g.outputs);
    } catch (const std::exception& problem) {
        throw refusal{path.string() + ": " + problem.what()};
    }
}

}  // namespace run
