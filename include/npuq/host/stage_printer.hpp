#pragma once

#include <npuq/compiler/backend_set.hpp>
#include <npuq/ir/printer.hpp>
#include <npuq/passes/pipeline.hpp>
#include <npuq/schedule/printer.hpp>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

namespace npuq::host {

/// The names of the stages after which a model can be printed, in their order.
inline std::vector<std::string> stage_names() {
    using any_operators = boost::hana::basic_tuple<op::pad>;  // the names do not depend on them
    std::vector<std::string> names{"partition"};
    const auto add = [&](std::string_view name, const auto& /*pass*/) { names.emplace_back(name); };
    passes::for_each_source_pass<any_operators>(false, add);
    passes::for_each_integer_pass<any_operators>({}, add);
    names.insert(names.end(), {"lower", "schedule"});
    return names;
}

/// Asks for the model as text after some of those stages.
struct stage_printer {
    std::vector<std::string> stages{};
    std::function<void(const std::string&)> write{};

    bool wants(std::string_view stage) const { return std::ranges::find(stages, stage) != stages.end(); }
};

/// The observer of a driver that serves a stage_printer.
struct stage_observer {
    stage_printer printer;

    void after_pass(std::string_view name, const graph& g) const {
        if (!printer.wants(name)) return;
        printer.write(heading(name) +
                      print_graph(g, attributes_of, [](int backend) { return backend == 0 ? "the CPU" : "the NPU"; }));
    }

    void after_tasks(std::string_view stage, const plan::lowered_program& program, const schedule::sequence& s,
                     compiler::set_of_backends auto& backends) const {
        if (!printer.wants(stage)) return;
        printer.write(heading(stage) + schedule::print_tasks(program, s, [&](const plan::task& task) {
            return backends.visit(
                task.backend, [&](const auto& b) { return format(b.traits().name, ' ', b.print(b.works[task.work])); });
        }));
    }

    void after_layout(const schedule::sequence& s, const schedule::layout& placed) const {
        if (printer.wants("schedule")) printer.write(schedule::print_layout(s, placed));
    }

  private:
    static std::string heading(std::string_view stage) { return format("# after ", stage, '\n').data(); }

    static text attributes_of(const node& n) {
        text words;
        visit(integer::operators{}, n, [&]<class Op>(const Op& op) {
            if constexpr (prints_attributes<Op>) words = op.print();
        });
        return words;
    }
};

}  // namespace npuq::host
