#pragma once

#include <npuq/host/charts.hpp>

// The report as one HTML page, which needs no other file and has no script.
namespace npuq::host {

/// The five colours are from Okabe and Ito's set, which people who are colour-blind can tell apart.
inline constexpr std::string_view page_style = R"(
:root { color-scheme: light dark; font: 15px system-ui, sans-serif }
body { max-width: 88em; margin: 1.5em auto; padding: 0 1em }
h1 { font-size: 1.6em; overflow-wrap: anywhere } h2 { font-size: 1.2em; margin: 1.4em 0 .3em } p { margin: .3em 0 }
table { border-collapse: collapse }
th, td { padding: .2em .5em; text-align: left; border-bottom: 1px solid #8884 }
.overview th { white-space: nowrap; vertical-align: top } .overview td { overflow-wrap: anywhere }
.wide { overflow: auto; max-height: 90vh; font-size: 13px } .wide td { white-space: nowrap }
.wide th { position: sticky; top: 0; background: Canvas; vertical-align: bottom }
.number { text-align: right; font-variant-numeric: tabular-nums }
.output { max-width: 9em; overflow: hidden; text-overflow: ellipsis } .wide .note { white-space: normal }
meter { width: 3.5em; margin-left: .4em }
tr.cpu, tr.chosen { background: #f903 } tr.none { opacity: .65 }
svg { display: block; max-width: 76em } text { fill: currentColor; font-size: 12px }
rect { fill: var(--c); fill-opacity: .85; stroke: #0004; stroke-width: .4 } rect:hover { fill-opacity: 1 }
circle { fill: var(--c) } circle.chosen { --c: #d55e00 }
path { fill: none; stroke: currentColor } .grid { stroke: #8884 } .front { stroke: #0072b2; stroke-width: 1.5 }
.mark { stroke: #d55e00; stroke-width: 1.5; stroke-dasharray: 5 3 } .level { stroke-width: 1.5 }
.c0 { --c: #0072b2 } .c1 { --c: #009e73 } .c2 { --c: #56b4e9 } .c3 { --c: #cc79a7 } .c4 { --c: #e69f00 }
.legend span { margin-right: 1em; white-space: nowrap }
.legend i { display: inline-block; width: .8em; height: .8em; margin-right: .4em; background: var(--c) }
)";

inline void write_heading(std::ostream& out, const table& t) {
    out << "<div class=wide><table><tr>";
    for (const table::column& c : t.columns) out << (c.is_number ? "<th class=number>" : "<th>") << c.title;
}

inline void write_cell(std::ostream& out, const table::column& column, const std::string& cell) {
    if (column.title == "output") out << "<td class=output title=\"" << escaped(cell) << "\">";
    else out << (column.is_number ? "<td class=number>" : "<td>");
    out << escaped(cell);
}

inline void write_layers(std::ostream& out, const summary& s) {
    const table t = layer_table(s, /*with_names=*/true);
    i64 most_cycles = 1;
    for (const summary::layer& l : s.layers) most_cycles = max(most_cycles, l.estimated_cycles);
    write_heading(out, t);
    for (std::size_t row = 0; row < t.rows.size(); ++row) {
        const summary::layer& l = s.layers[row];
        out << "\n<tr" << (s.has_npu() || l.place == "none" ? " class=" + l.place : "") << '>';
        for (std::size_t i = 0; i < t.rows[row].size(); ++i) {
            write_cell(out, t.columns[i], t.rows[row][i]);
            if (t.columns[i].title == "share" && l.estimated_cycles > 0)
                out << "<meter max=" << most_cycles << " value=" << l.estimated_cycles << "></meter>";
        }
        if (!t.notes.contains(row)) continue;
        std::size_t spare = t.columns.size() - t.rows[row].size();
        if (spare == 0) {
            out << "<tr class=" << l.place << "><td>";
            spare = t.columns.size() - 1;
        }
        out << "<td class=note colspan=" << spare << '>' << escaped(t.notes.at(row));
    }
    out << "</table></div>";
}

inline void write_tradeoff(std::ostream& out, const summary& s) {
    out << "<h2>SRAM against cycles</h2><p>Each point is a schedule that is faster than all with less SRAM.</p>";
    draw_tradeoff(out, s);
    out << "<details><summary>The points, and the option that gives each</summary>";
    const table t = tradeoff_table(s);
    write_heading(out, t);
    for (const table_row& row : t.rows) {
        out << (row.back().empty() ? "\n<tr>" : "\n<tr class=chosen>");
        for (std::size_t i = 0; i < row.size(); ++i) write_cell(out, t.columns[i], row[i]);
    }
    out << "</table></div></details>";
}

inline void write_page(std::ostream& out, const summary& s, std::string_view title) {
    out << R"(<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">)"
        << "<title>" << escaped(title) << "</title>\n<style>" << page_style << "</style>\n<h1>" << escaped(title)
        << "</h1><table class=overview>";
    for (const table_row& row : overview(s, /*is_short=*/false))
        out << "\n<tr><th>" << row[0] << "<td>" << escaped(row[1]);
    out << "</table>\n<h2>Arena</h2><p>Each rectangle is a buffer, at its offset and for as long as it holds data. "
           "Point at one for its name. Two overlap where one takes the bytes that the other has just freed.";
    if (s.memory == memory_mode::dedicated_sram) out << " The SRAM is above the solid line, and the peak is its own.";
    out << "</p>";
    draw_arena(out, s);
    if (s.estimated_cycles > 0) {
        out << "\n<h2>Cycles</h2><p>The estimated cycles of each layer, by what the NPU waits for.</p>";
        draw_cycles(out, s);
    }
    if (!s.tradeoff.empty()) write_tradeoff(out, s);
    out << "\n<h2>Layers</h2>";
    write_layers(out, s);
    out << "</html>\n";
}

}  // namespace npuq::host
