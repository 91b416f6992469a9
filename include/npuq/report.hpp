#pragma once

#include <npuq/host/page.hpp>
#include <npuq/host/summary.hpp>

#include <nlohmann/json.hpp>

// Prints a `summary`, which says what the compiler made of a model, as JSON, as text or as one HTML page.
//
// Each form has the figures of the whole model, a row for each layer, that is, each operator of the source, and the
// trade-off if the summary has one. The JSON and the page also show the arena: each buffer's addresses, and the steps
// of the timeline during which it is live.
namespace npuq {
namespace host {

using json = nlohmann::ordered_json;

inline json json_of(const memory_traffic& t) {
    return {{"read_bytes", t.read}, {"written_bytes", t.written}, {"constant_bytes", t.constants}};
}

inline json json_of(const summary::tensor& t) {
    return {{"name", t.name},
            {"type", t.type},
            {"shape", t.shape},
            {"bytes", t.bytes},
            {"scale", t.scaling ? json(t.scaling->scale) : json()},
            {"zero_point", t.scaling ? json(t.scaling->zero_point) : json()}};
}

inline json json_of(const summary& s, const summary::layer& l) {
    const std::optional<bottleneck> limit = l.limit();
    return {{"index", l.index},
            {"type", l.type},
            {"output", l.output},
            {"place", l.place},
            {"reason", l.reason},
            {"estimated_cycles", l.estimated_cycles},
            {"floor_cycles", l.floor.cycles()},
            {"constant_bytes", l.constant_bytes},
            {"shape", l.shape},
            {"joined", l.joined ? json(*l.joined) : json()},
            {"macs", l.macs},
            {"skipped_macs", l.skipped_macs},
            {"mac_use", s.mac_use(l)},
            {"cycle_share", s.share_of_cycles(l)},
            {"limit", limit ? json(label_of(*limit, "external", "sram")) : json()},
            {"sram_bytes", l.sram_bytes},
            {"sram_traffic", json_of(l.sram_traffic)},
            {"external_traffic", json_of(l.external_traffic)},
            {"cpu_instructions", l.cpu_instructions}};
}

/// Returns the figures of the whole model by name.
inline json figures_of(const summary& s) {
    return {{"target", s.target},
            {"sram_bytes", s.size.sram_bytes},
            {"arena_bytes", s.size.arena_bytes},
            {"state_bytes", s.size.state_bytes},
            {"flash_bytes", s.size.flash_bytes},
            {"estimated_cycles", s.estimated_cycles},
            {"floor_cycles", s.floor_cycles},
            {"multiplier_cycles", s.floor.multipliers},
            {"output_cycles", s.floor.output_stage},
            {"flash_cycles", s.floor.flash},
            {"cpu_operators", s.size.cpu_operators},
            {"cpp", s.cpp},
            {"clock_mhz", s.clock_mhz},
            {"estimated_milliseconds", s.milliseconds(s.estimated_cycles)},
            {"macs", s.macs},
            {"skipped_macs", s.skipped_macs},
            {"mac_use", s.mac_use()},
            {"cpu_instructions", s.cpu_instructions},
            {"peak_bytes", s.peak_bytes},
            {"sram_traffic", json_of(s.sram_traffic)},
            {"external_traffic", json_of(s.external_traffic)}};
}

/// Lines a table up for a terminal. Names come from a model, so any byte but printable ASCII becomes a question mark.
inline std::string in_columns(const table& t) {
    constexpr std::size_t gap = 2;
    table_row titles;
    for (const table::column& c : t.columns) titles.push_back(c.title);
    std::vector<std::size_t> widths;
    for (const std::string& title : titles) widths.push_back(title.size());
    for (const table_row& row : t.rows)
        for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());

    std::string lines;
    const auto add_line = [&](const table_row& row, const std::string& note) {
        std::string line;
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::size_t padding = widths[i] - row[i].size(), before = t.columns[i].is_number ? padding : 0;
            line.append(before, ' ').append(row[i]).append(padding - before + gap, ' ');
        }
        line += note;
        line.erase(line.find_last_not_of(' ') + 1);
        for (const char c : line) lines += c >= ' ' && c <= '~' ? c : '?';
        if (!line.empty()) lines += '\n';
    };
    add_line(titles, "");
    for (std::size_t i = 0; i < t.rows.size(); ++i) {
        const std::string note = t.notes.contains(i) ? t.notes.at(i) : "";
        const bool has_room = t.rows[i].size() < t.columns.size();
        add_line(t.rows[i], has_room ? note : "");
        if (!has_room) add_line({""}, note);
    }
    return lines;
}

}  // namespace host

/// Returns the whole summary as one JSON object. Bytes of a name that are not UTF-8 are replaced.
inline std::string to_json(const summary& s) {
    host::json all = host::figures_of(s);
    for (const char* name : {"inputs", "outputs", "layers", "arena"}) all[name] = host::json::array();
    for (const summary::tensor& t : s.inputs) all["inputs"].push_back(host::json_of(t));
    for (const summary::tensor& t : s.outputs) all["outputs"].push_back(host::json_of(t));
    for (const summary::layer& l : s.layers) all["layers"].push_back(host::json_of(s, l));
    for (const summary::block& b : s.arena)
        all["arena"].push_back({{"name", b.name},
                                {"offset", b.offset},
                                {"bytes", b.bytes},
                                {"first", b.first},
                                {"last", b.last},
                                {"kind", host::label_of(b.kind)}});
    all["timeline"] = s.timeline;
    for (const tradeoff_point& p : s.tradeoff)
        all["tradeoff"].push_back({{"sram_bytes", p.size.sram_bytes},
                                   {"estimated_cycles", p.estimated_cycles},
                                   {"flash_bytes", p.size.flash_bytes},
                                   {"option", host::option_of(p)},
                                   {"chosen", host::is_chosen(s, p)}});
    return all.dump(/*indent=*/2, /*indent_char=*/' ', /*ensure_ascii=*/false,
                    nlohmann::json::error_handler_t::replace) +
           '\n';
}

/// Returns the main figures in a dozen lines.
inline std::string to_short_text(const summary& s) {
    return host::in_columns({{{}, {}}, host::overview(s, /*is_short=*/true)});
}

/// Returns the figures, the table of layers and the trade-off, in columns for a terminal.
inline std::string to_text(const summary& s) {
    std::string all = host::in_columns({{{}, {}}, host::overview(s, /*is_short=*/false)});
    all.append("\n").append(host::in_columns(host::layer_table(s, /*with_names=*/false)));
    if (!s.tradeoff.empty()) all.append("\n").append(host::in_columns(host::tradeoff_table(s)));
    return all;
}

/// Returns a page with the figures, their charts and the layers. It needs no other file, and has no script.
inline std::string to_html(const summary& s, std::string_view title) {
    std::ostringstream out;
    out.imbue(std::locale::classic());
    host::write_page(out, s, title);
    return out.str();
}

}  // namespace npuq
