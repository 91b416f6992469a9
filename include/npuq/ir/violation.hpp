#pragma once

#include <npuq/ir/rule.hpp>

#include <string_view>

namespace npuq {

/// Why a model is refused, as data.
struct violation {
    std::string_view rule;  ///< its name
    text requirement;
    text seen{};
    int operator_index = -1;  ///< none for a fault of the whole model
    std::string_view operator_name{};
    bool runs_on_cpu = false;    ///< the operator is valid, and only the NPU cannot run it
    std::string_view way_out{};  ///< what the user can do, unless an option or the requirement itself says that
};

inline constexpr std::string_view change_the_model =
    "no option allows this: change the layer, or how the model is converted";

using violations = list<violation>;

/// Appends a violation for each rule that the call breaks. True if it breaks none.
constexpr bool check_rules(const list<rule>& rules, const call& c, violations& found, bool runs_on_cpu = false) {
    const int before = found.size();
    for (const rule& r : rules)
        if (const text seen = r.check(c, r.limits); !seen.empty())
            found.add({r.name, r.words(), seen, c.n.index, c.n.name, runs_on_cpu, runs_on_cpu ? "" : change_the_model});
    return found.size() == before;
}

/// The operators of subgraphs are numbered after those of the main graph. This says where the user's model has them.
constexpr void locate_in_subgraphs(const graph& g, violations& found) {
    for (violation& v : found)
        for (const subgraph& s : g.subgraphs)
            if (s.operators.contains(v.operator_index))
                (v.seen.empty() ? v.requirement : v.seen)
                    << " (it is operator " << v.operator_index - s.operators.low << " of subgraph " << s.number << ')';
}

using message = basic_text<6000>;

/// The C++ name of a built-in operator is its TFLite name in lower case. That of a user's is not known.
constexpr text cpp_name(std::string_view operator_name) {
    if (operator_name == "TFLite_Detection_PostProcess") return format("npuq::op::detection_postprocess");
    if (operator_name == "SHAPE") return format("npuq::op::shape_of");
    if (operator_name == "WHILE") return format("npuq::op::while_loop");
    if (operator_name == "IF") return format("npuq::op::if_else");
    text name = format("npuq::op::");
    // Of the other names in mixed case, only those of the Signal operators are npuq's. A capital starts each word
    // there.
    bool after_lowercase = false;
    for (const char c : operator_name) {
        const bool is_lowercase = c >= 'a' && c <= 'z', is_capital = c >= 'A' && c <= 'Z';
        if (is_lowercase && !operator_name.starts_with("Signal")) return format(operator_name);
        if (is_capital && after_lowercase) name << '_';
        name << (is_capital ? static_cast<char>(c - 'A' + 'a') : c);
        after_lowercase = is_lowercase;
    }
    return name;
}

/// Lists every offender, with a line for each pair of operator type and rule. `option(what, names)` words the
/// option that allows "cpu" or "inexact" for some operators.
constexpr message describe(const violations& found, std::string_view line_break, auto option) {
    message words;
    list<bool> told(found.size());
    list<std::string_view> for_cpu, ways_out;
    for (int i = 0; i < found.size() && words.length < 6000; ++i) {
        if (told[i]) continue;
        const violation& first = found[i];
        if (i > 0) words << line_break;
        if (first.operator_index >= 0)
            words << "operator " << first.operator_index << " (" << first.operator_name << "): ";
        words << first.requirement;
        if (!first.seen.empty()) words << ", but " << first.seen;
        for (int j = i + 1, others = 0; first.operator_index >= 0 && j < found.size(); ++j) {
            if (found[j].rule != first.rule || found[j].operator_name != first.operator_name) continue;
            words << (others++ == 0 ? "; likewise operator " : ", ") << found[j].operator_index;
            told[j] = true;
        }
        if (first.runs_on_cpu && !for_cpu.contains(first.operator_name)) for_cpu.add(first.operator_name);
        if (!first.way_out.empty() && !ways_out.contains(first.way_out)) ways_out.add(first.way_out);
    }
    for (const std::string_view way_out : ways_out) words << line_break << way_out;
    for (const violation& v : found)
        if (v.rule == "exact_on_npu") {
            words << line_break << "to accept results that differ in their last bits, "
                  << option("inexact", list<std::string_view>{v.operator_name});
            break;
        }
    if (!for_cpu.empty()) words << line_break << "to run on the CPU what the NPU cannot, " << option("cpu", for_cpu);
    return words;
}

}  // namespace npuq
