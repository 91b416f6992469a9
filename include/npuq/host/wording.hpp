#pragma once

#include <npuq/host/figures.hpp>

#include <iomanip>
#include <sstream>

// The figures of a summary in words and tables for people. The text and the page both print these.
namespace npuq::host {

using table_row = std::vector<std::string>;

struct table {
    struct column {
        std::string title;
        bool is_number = false;
    };

    std::vector<column> columns;
    std::vector<table_row> rows{};
    /// By row. A note takes the columns that its row leaves out, or else a line of its own.
    std::map<std::size_t, std::string> notes{};
};

/// Prints the parts one after another, in the same way under every locale.
inline std::string phrase(const auto&... parts) {
    std::ostringstream out;
    out.imbue(std::locale::classic());
    (out << ... << parts);
    return out.str();
}

inline std::string with_decimals(double value, int decimals) {
    return phrase(std::fixed, std::setprecision(decimals), value);
}

/// To three significant digits, or to a whole number if that has more.
inline std::string rounded(double value) {
    constexpr int most_decimals = 6;
    int decimals = 0;
    for (double shifted = value; shifted > 0 && shifted < 99.95 && decimals < most_decimals; ++decimals) shifted *= 10;
    return with_decimals(value, decimals);
}

/// "1,234,567"
inline std::string grouped(i64 count) {
    std::string digits = std::to_string(count);
    for (int at = static_cast<int>(digits.size()) - 3; at > 0; at -= 3) digits.insert(to_size(at), ",");
    return digits;
}

/// In the largest of some units, each `factor` times the one before, that leaves at least 1. Zeros at the end go.
inline std::string in_units(i64 count, double factor, std::initializer_list<std::string_view> units) {
    auto value = static_cast<double>(count);
    const auto* unit = units.begin();
    for (; value >= factor && unit + 1 != units.end(); ++unit) value /= factor;
    std::string digits = rounded(value);
    while (digits.find('.') != std::string::npos && (digits.back() == '0' || digits.back() == '.')) digits.pop_back();
    return digits.append(*unit);
}

inline std::string as_bytes(i64 bytes) { return in_units(bytes, 1024, {" B", " KiB", " MiB", " GiB"}); }
inline std::string as_count(i64 count) { return in_units(count, 1000, {"", " k", " M", " G"}); }
inline std::string as_percent(double share) { return with_decimals(100 * share, 1) + '%'; }
inline std::string as_time(const summary& s, i64 cycles) { return rounded(s.milliseconds(cycles)) + " ms"; }

inline std::string as_shape(const std::vector<int>& shape) {
    std::string all;
    for (const int extent : shape) all.append(all.empty() ? "" : "x").append(std::to_string(extent));
    return all;
}

inline std::string external_name(const summary& s) {
    return s.memory == memory_mode::dedicated_sram ? "DRAM" : "flash";
}

inline std::string label_of(bottleneck limit, const std::string& external, const std::string& sram = "SRAM") {
    const std::string names[bottleneck_count] = {"compute", sram, external, "fetching", "latency"};
    return names[static_cast<std::size_t>(limit)];
}

/// The option of npuq-run that gives a point of the trade-off.
inline std::string option_of(const tradeoff_point& point) {
    if (point.chosen.optimise == goal::size) return "--optimise size";
    return point.chosen.has_sram_limit() ? phrase("--sram-limit ", point.chosen.sram_limit) : "--optimise speed";
}

inline bool is_chosen(const summary& s, const tradeoff_point& point) {
    return point.size.sram_bytes == s.size.sram_bytes && point.estimated_cycles == s.estimated_cycles;
}

inline std::string describe_tensor(const summary::tensor& t) {
    std::string line = phrase(t.type, ' ', t.shape.empty() ? "scalar" : as_shape(t.shape));
    if (t.scaling) line += phrase(", scale ", t.scaling->scale, ", zero point ", t.scaling->zero_point);
    return t.name.empty() ? line : phrase(line, " (", t.name, ')');
}

inline std::string describe_traffic(const memory_traffic& t) {
    return phrase(as_bytes(t.total()), ": feature maps ", as_bytes(t.read), " read and ", as_bytes(t.written),
                  " written, constants ", as_bytes(t.constants));
}

inline std::string describe_places(const summary& s) {
    const auto count = [&](std::string_view place) {
        return std::ranges::count(s.layers, place, &summary::layer::place);
    };
    return phrase(s.layers.size(), ": ", s.has_npu() ? phrase(count("npu"), " on the NPU, ") : "", count("cpu"),
                  " on the CPU, ", count("none"), " with no work of their own");
}

/// The figures of the whole model, each as a label and some words. The short form has only the main ones.
inline std::vector<table_row> overview(const summary& s, bool is_short) {
    std::vector<table_row> rows;
    const auto add = [&](const std::string& label, const std::string& value) { rows.push_back({label, value}); };
    const auto exactly = [](i64 bytes) { return phrase(as_bytes(bytes), " (", grouped(bytes), " bytes)"); };
    const bool dedicated = s.memory == memory_mode::dedicated_sram;
    add("Target", s.target);
    for (std::size_t i = 0; i < s.inputs.size(); ++i) add(phrase("Input ", i), describe_tensor(s.inputs[i]));
    for (std::size_t i = 0; i < s.outputs.size(); ++i) add(phrase("Output ", i), describe_tensor(s.outputs[i]));
    add("Layers", describe_places(s));
    add("SRAM", exactly(s.size.sram_bytes));
    if (s.size.arena_bytes != s.size.sram_bytes)
        add(dedicated ? "Arena, with the SRAM" : "Arena", exactly(s.size.arena_bytes));
    if (s.size.state_bytes > 0) add("State", exactly(s.size.state_bytes));
    add("Flash", exactly(s.size.flash_bytes));
    std::string macs = grouped(s.macs);
    if (s.skipped_macs > 0) macs += phrase(", of which ", grouped(s.skipped_macs), " in dead channels are skipped");
    add("Multiply-adds", macs);
    if (s.has_npu()) {
        add("NPU time", phrase(as_time(s, s.estimated_cycles), " at ", s.clock_mhz, " MHz (",
                               grouped(s.estimated_cycles), " cycles, estimated)"));
        add("MAC use", phrase(as_percent(s.mac_use()), " of ", s.multipliers, " multipliers"));
    }
    if (s.cpu_instructions > 0)
        add("CPU work", phrase("roughly ", as_count(s.cpu_instructions), " instructions on a Cortex-M55",
                               s.has_npu() ? ", not in the NPU time" : ""));
    if (is_short) return rows;
    if (s.has_npu()) {
        add("Floor", phrase(grouped(s.floor_cycles), " cycles: multipliers ", grouped(s.floor.multipliers),
                            ", output stage ", grouped(s.floor.output_stage), ", constants ", grouped(s.floor.flash)));
        add("Traffic to SRAM", describe_traffic(s.sram_traffic));
        if (s.memory != memory_mode::sram_only)
            add("Traffic to " + external_name(s), describe_traffic(s.external_traffic));
    }
    add("In C++", phrase("npuq::model<file, ", s.cpp, '>'));
    return rows;
}

/// Has a row for each layer. A column with nothing in it is left out.
inline table layer_table(const summary& s, bool with_names) {
    table all{{}, std::vector<table_row>(s.layers.size())};
    const auto column = [&](const std::string& title, bool is_number, const table_row& cells) {
        if (std::ranges::all_of(cells, &std::string::empty)) return;
        all.columns.push_back({title, is_number});
        for (std::size_t i = 0; i < cells.size(); ++i) all.rows[i].push_back(cells[i]);
    };
    const auto each = [&](const auto& cell) {
        table_row cells;
        for (const summary::layer& l : s.layers) cells.push_back(cell(l));
        return cells;
    };
    const auto unless_zero = [](i64 value, const std::string& cell) { return value == 0 ? std::string{} : cell; };
    const auto bytes = [&](i64 value) { return unless_zero(value, as_bytes(value)); };
    using layer = const summary::layer&;
    constexpr bool text = false, number = true;
    column("layer", number, each([](layer l) { return std::to_string(l.index); }));
    column("type", text, each([](layer l) { return l.type; }));
    if (with_names) column("output", text, each([](layer l) { return l.output; }));
    column("shape", text, each([](layer l) { return as_shape(l.shape); }));
    column("runs", text, each([](layer l) { return l.place; }));
    const std::size_t figures_start = all.columns.size();
    column("MACs", number, each([&](layer l) { return unless_zero(l.macs, as_count(l.macs)); }));
    column("MAC use", number,
           each([&](layer l) { return unless_zero(min(l.macs, l.estimated_cycles), as_percent(s.mac_use(l))); }));
    column("est. cycles", number,
           each([&](layer l) { return unless_zero(l.estimated_cycles, grouped(l.estimated_cycles)); }));
    column("share", number,
           each([&](layer l) { return unless_zero(l.estimated_cycles, as_percent(s.share_of_cycles(l))); }));
    column("floor", number, each([&](layer l) { return unless_zero(l.estimated_cycles, grouped(l.floor.cycles())); }));
    column("limit", text, each([&](layer l) {
        const std::optional<bottleneck> limit = l.limit();
        return limit ? label_of(*limit, external_name(s)) : "";
    }));
    column("SRAM", number, each([&](layer l) { return bytes(l.sram_bytes); }));
    column("constants", number, each([&](layer l) { return bytes(l.constant_bytes); }));
    column("SRAM traffic", number, each([&](layer l) { return bytes(l.sram_traffic.total()); }));
    column(external_name(s) + " traffic", number, each([&](layer l) { return bytes(l.external_traffic.total()); }));
    column("CPU instr.", number,
           each([&](layer l) { return unless_zero(l.cpu_instructions, as_count(l.cpu_instructions)); }));
    // An idle layer has its reason in place of its figures, and one that the NPU cannot run has it below them.
    for (std::size_t i = 0; i < s.layers.size(); ++i) {
        const summary::layer& l = s.layers[i];
        if (l.place == "none") {
            all.rows[i].resize(figures_start);
            all.notes[i] = l.reason;
        } else if (l.place == "cpu" && s.has_npu()) {
            all.notes[i] = "on the CPU: " + l.reason;
        }
    }
    return all;
}

/// The points of the trade-off by their SRAM. The model's own schedule is among them, even if it is none of them.
inline table tradeoff_table(const summary& s) {
    table all{{{"SRAM bytes", true}, {"est. cycles", true}, {"time", true}, {"flash bytes", true}, {"option"}, {""}}};
    bool shown = std::ranges::any_of(s.tradeoff, [&](const tradeoff_point& p) { return is_chosen(s, p); });
    const auto add = [&](const plan::statistics& size, i64 cycles, const std::string& option, bool chosen) {
        all.rows.push_back({grouped(size.sram_bytes), grouped(cycles), as_time(s, cycles), grouped(size.flash_bytes),
                            option, chosen ? "chosen" : ""});
    };
    for (const tradeoff_point& p : s.tradeoff) {
        if (p.size.sram_bytes > s.size.sram_bytes && !std::exchange(shown, true))
            add(s.size, s.estimated_cycles, "as given", true);
        add(p.size, p.estimated_cycles, option_of(p), is_chosen(s, p));
    }
    if (!shown) add(s.size, s.estimated_cycles, "as given", true);
    return all;
}

}  // namespace npuq::host
