// Prints docs/operators.md from the operators and their rules.
#include <npuq/npuq.hpp>

#include <boost/hana/for_each.hpp>

#include <iostream>
#include <map>
#include <string>
#include <utility>

namespace {

using namespace npuq;

/// From a rule's name and words to the operators that have it.
using rule_table = std::map<std::pair<std::string, std::string>, std::string>;

void note(rule_table& table, const list<rule>& rules, std::string_view operator_name) {
    for (const rule& r : rules) {
        std::string& users = table[{std::string{r.name}, r.words().data()}];
        users.append(users.empty() ? "" : ", ").append(operator_name);
    }
}

void print(const rule_table& table) {
    std::cout << "| Rule | Requirement | Operators |\n| --- | --- | --- |\n";
    for (const auto& [key, users] : table)
        std::cout << "| `" << key.first << "` | " << key.second << " | " << users << " |\n";
}

text count_of(interval range) {
    if (range.high >= many) return format(range.low, " or more");
    return range.low == range.high ? format(range.low) : format(range.low, " to ", range.high);
}

template <class Op>
const char* npu_form() {
    if (ethosu::only_inexact<Op>) return "inexact";
    if (ethosu::sometimes_inexact<Op>) return "exact, or inexact and faster";
    return ethosu::has_support_rules<Op> || to_list(compiler::npu_rules<Op>()).empty() ? "exact" : "none";
}

}  // namespace

int main() {
    std::cout << R"(# Operators

<!-- Generated: build/tools/operator_table > docs/operators.md -->

Every operator has a CPU kernel, or is folded when the model is compiled. The types are those of its first input.
An inexact form is used only under `allow_inexact`; see [numerics](numerics.md).

| Operator | C++ | Inputs | Outputs | Types | NPU form |
| --- | --- | --- | --- | --- | --- |
)";
    rule_table validity, support;
    boost::hana::for_each(builtin_operators{}, [&]<class Op>(Op) {
        if (std::same_as<Op, op::precompiled>) return;
        std::cout << format("| ", Op::name, " | `", cpp_name(Op::name), "` | ", count_of(Op::takes.inputs), " | ",
                            count_of(Op::takes.outputs), " | ", Op::takes.types, " | ", npu_form<Op>(), " |\n")
                         .data();
        note(validity, to_list(validity_rules<Op>()), Op::name);
        if constexpr (ethosu::has_support_rules<Op>) note(support, to_list(compiler::npu_rules<Op>()), Op::name);
    });
    std::cout << R"(
## Rules on every target

Besides these, an operator has the inputs, outputs and types above (`arity`, `input_type`), its operands fit together
(`shapes`), and each scale is finite and positive with its zero point in range (`quantization`).

)";
    print(validity);
    std::cout << R"(
## Rules of the NPU

An operator that breaks one of these is refused, unless `allow_cpu` names it.

)";
    print(support);
}
