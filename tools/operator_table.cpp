// Prints docs/operators.md from the operators and their rules.
#include <npuq/npuq.hpp>

#include <boost/hana/for_each.hpp>

#include <algorithm>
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
        if (!users.ends_with(" " + std::string{operator_name}) && users != operator_name)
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

using u55 = ethosu::u55::npu;
using u85 = ethosu::u85::npu;

template <ethosu::generation Npu, an_operator Op>
list<rule> npu_rules() {
    return to_list(Npu::rules_for(Op{}));
}

bool has_rule(const list<rule>& rules, const rule& wanted) {
    return std::ranges::any_of(rules, [&](const rule& r) { return r.name == wanted.name; });
}

template <ethosu::generation Npu, an_operator Op>
const char* npu_form() {
    if (has_rule(npu_rules<Npu, Op>(), ethosu::rules::runs_on_npu)) return "none";
    if (has_rule(npu_rules<Npu, Op>(), ethosu::rules::exact_on_npu)) return "inexact";
    return has_inexact_form<Op> ? "exact, or inexact and faster" : "exact";
}

template <ethosu::generation Npu, an_operator Op>
void note_support(rule_table& table) {
    const list<rule> rules = npu_rules<Npu, Op>();
    if (!has_rule(rules, ethosu::rules::runs_on_npu)) note(table, rules, Op::name);
}

void print_side_by_side(rule_table on_u55, rule_table on_u85) {
    for (const auto& [key, users] : on_u85) on_u55.try_emplace(key);
    std::cout << "| Rule | Requirement | On Ethos-U55 and U65 | On Ethos-U85 |\n| --- | --- | --- | --- |\n";
    for (const auto& [key, users] : on_u55)
        std::cout << "| `" << key.first << "` | " << key.second << " | " << users << " | "
                  << (on_u85[key] == users ? "the same" : on_u85[key]) << " |\n";
}

}  // namespace

int main() {
    std::cout << R"(# Operators

<!-- Generated: build/tools/operator_table > docs/operators.md -->

Every operator has a CPU kernel, or is folded when the model is compiled. The types are those of its first input.
An inexact form is used only under `allow_inexact`; see [numerics](numerics.md).

| Operator | C++ | Inputs | Outputs | Types | On Ethos-U55 and U65 | On Ethos-U85 |
| --- | --- | --- | --- | --- | --- | --- |
)";
    rule_table validity, on_u55, on_u85;
    boost::hana::for_each(builtin_operators{}, [&]<class Op>(Op) {
        if (Op::takes.opaque_inputs || tosa_operator<Op>) return;  // a stream from Vela, or in docs/from-pytorch.md
        std::cout << format("| ", Op::name, " | `", cpp_name(Op::name), "` | ", count_of(Op::takes.inputs), " | ",
                            count_of(Op::takes.outputs), " | ", Op::takes.types, " | ", npu_form<u55, Op>(), " | ",
                            npu_form<u85, Op>(), " |\n")
                         .data();
        note(validity, to_list(validity_rules<Op>()), Op::name);
        if constexpr (has_float_rules<Op>) note(validity, to_list(Op::float_rules()), Op::name);
        note_support<u55, Op>(on_u55);
        note_support<u85, Op>(on_u85);
    });
    std::cout << R"(
With these, the list has every operator of TFLite Micro's resolver:

| Operator | In npuq |
| --- | --- |
| CALL_ONCE | its subgraph gives the variables their first values when the model is compiled |
| VAR_HANDLE | each variable becomes a part of the model's state |
| ethos-u | runs a command stream of a file that Vela or npuq has compiled; see [from Vela](from-vela.md) |
| TFLM_DECODE | not supported. It unpacks weights in each run, and npuq must read them when it compiles. Give npuq the model from before TFLite Micro's compression; it compresses the weights for an NPU itself |

## Rules on every target

Besides these, an operator has the inputs, outputs and types above (`arity`, `input_type`), its operands fit together
(`shapes`), and each scale is finite and positive with its zero point in range (`quantization`).

)";
    print(validity);
    std::cout << R"(
## Rules of the NPU

An operator that breaks one of these is refused, unless `allow_cpu` names it. Each column has the operators to
which a rule applies on that generation.

)";
    print_side_by_side(on_u55, on_u85);
}
