#pragma once

#include <npuq/host/summary.hpp>

#include <nlohmann/json.hpp>

#include <iomanip>

// A summary as JSON, as text and as one HTML page.
namespace npuq {
namespace host {

inline nlohmann::ordered_json figures_of(const summary& s) {
    return {{"target", s.target},
            {"sram_bytes", s.size.sram_bytes},
            {"arena_bytes", s.size.arena_bytes},
            {"state_bytes", s.size.state_bytes},
            {"flash_bytes", s.size.flash_bytes},
            {"estimated_cycles", s.estimated_cycles},
            {"cpu_operators", s.size.cpu_operators},
            {"cpp", s.cpp}};
}

inline std::string words_of(const nlohmann::ordered_json& value) {
    return value.is_string() ? value.get<std::string>() : value.dump();
}

inline std::string escaped(std::string_view words) {
    std::string result;
    for (const char c : words)
        result += c == '&'                   ? "&amp;"
                  : c == '<'                 ? "&lt;"
                  : c == '>'                 ? "&gt;"
                  : c == '"'                 ? "&quot;"
                  : static_cast<u8>(c) < ' ' ? "?"
                                             : std::string{c};
    return result;
}

/// Time runs to the right, and addresses upwards.
inline void draw_arena(std::ostream& out, const summary& s) {
    constexpr double left = 70, width = 920, height = 340;
    i64 top = 1;
    for (const summary::block& b : s.arena) top = max(top, b.offset + b.bytes);
    const double across = width / static_cast<double>(max(s.timeline.size(), 1)),
                 up = height / static_cast<double>(top);
    out << R"(<svg viewBox="0 -12 1000 392" role="img" aria-label="The arena over time">)";
    for (int hue = 0; const summary::block& b : s.arena)
        out << "<rect x='" << left + b.first * across << "' y='"
            << height - static_cast<double>(b.offset + b.bytes) * up << "' width='" << (b.last - b.first + 1) * across
            << "' height='" << max(static_cast<double>(b.bytes) * up, 1) << "' fill='hsl(" << (hue += 67) % 360
            << ",55%,60%)'><title>" << escaped(b.name) << ": " << b.bytes << " bytes at " << b.offset
            << "</title></rect>";
    for (int i = 0; i <= 4; ++i)
        out << "<text text-anchor='end' x='" << left - 6 << "' y='" << height * (4 - i) / 4 + 4 << "'>" << top * i / 4
            << "</text>";
    double free = 0;
    for (std::size_t i = 1; i + 1 < s.timeline.size(); ++i) {
        const double x = left + (static_cast<double>(i) + 0.5) * across;
        if (x < free || (i > 1 && s.timeline[i] == s.timeline[i - 1])) continue;
        out << "<text text-anchor='middle' x='" << x << "' y='" << height + 16 << "'>" << s.timeline[i] << "</text>";
        free = x + 26;
    }
    out << "<text text-anchor='middle' x='530' y='376'>steps, labelled by their layer</text></svg>";
}

}  // namespace host

inline std::string to_json(const summary& s) {
    nlohmann::ordered_json all = host::figures_of(s);
    all["layers"] = all["arena"] = nlohmann::ordered_json::array();
    for (const summary::layer& l : s.layers)
        all["layers"].push_back({{"index", l.index},
                                 {"type", l.type},
                                 {"output", l.output},
                                 {"place", l.place},
                                 {"reason", l.reason},
                                 {"estimated_cycles", l.estimated_cycles},
                                 {"constant_bytes", l.constant_bytes}});
    for (const summary::block& b : s.arena)
        all["arena"].push_back(
            {{"name", b.name}, {"offset", b.offset}, {"bytes", b.bytes}, {"first", b.first}, {"last", b.last}});
    all["timeline"] = s.timeline;
    return all.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

inline std::string to_text(const summary& s) {
    std::ostringstream out;
    out.imbue(std::locale::classic());
    const nlohmann::ordered_json figures = host::figures_of(s);
    for (const auto& [name, value] : figures.items())
        out << std::left << std::setw(18) << name << host::words_of(value) << '\n';
    const auto row = [&](const auto& index, std::string_view type, std::string_view place, const auto& cycles,
                         const auto& bytes, std::string_view reason) {
        out << std::right << std::setw(5) << index << "  " << std::left << std::setw(29) << type << std::setw(5)
            << place << std::right << std::setw(13) << cycles << std::setw(11) << bytes << "  " << reason << '\n';
    };
    out << '\n';
    row("layer", "type", "runs", "est. cycles", "constants", "why");
    for (const summary::layer& l : s.layers)
        row(l.index, l.type, l.place, l.estimated_cycles, l.constant_bytes, l.reason);
    return out.str();
}

/// The page needs no other file, and has no script.
inline std::string to_html(const summary& s, std::string_view title) {
    using host::escaped;
    std::ostringstream out;
    out.imbue(std::locale::classic());
    out << R"(<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>)"
        << escaped(title) << R"(</title>
<style>
:root { color-scheme: light dark; font: 15px system-ui, sans-serif }
body { max-width: 72em; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse }
th, td { padding: .25em .7em; text-align: left; border-bottom: 1px solid #8884 }
.number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap }
.name { max-width: 14em; overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
.cpu { background: #f903 } .none { opacity: .6 } .wide { overflow-x: auto }
rect { fill-opacity: .75; stroke: #0008; stroke-width: .5 } rect:hover { fill-opacity: 1 }
text { fill: currentColor; font-size: 12px }
</style>
<h1>)" << escaped(title)
        << "</h1><table>";
    const nlohmann::ordered_json figures = host::figures_of(s);
    for (const auto& [name, value] : figures.items())
        out << "<tr><th>" << name << "<td>" << escaped(host::words_of(value));
    out << "</table><h2>Arena</h2><p>Bytes against time. Point at a buffer for its name. Where two overlap, a result "
           "takes the rows that its input frees.</p>";
    host::draw_arena(out, s);
    out << "<h2>Layers</h2><div class=wide><table><tr><th class=number>layer<th>type<th>output<th>runs<th class=number "
           "colspan=2>estimated NPU cycles<th class=number>bytes of constants<th>why";
    i64 longest = 1;
    for (const summary::layer& l : s.layers) longest = max(longest, l.estimated_cycles);
    for (const summary::layer& l : s.layers)
        out << "\n<tr class=" << l.place << "><td class=number>" << l.index << "<td>" << escaped(l.type)
            << "<td class=name title=\"" << escaped(l.output) << "\">" << escaped(l.output) << "<td>" << l.place
            << "<td class=number>" << l.estimated_cycles << "<td><meter max=" << longest
            << " value=" << l.estimated_cycles << "></meter><td class=number>" << l.constant_bytes << "<td>"
            << escaped(l.reason);
    out << "</table></div></html>\n";
    return out.str();
}

}  // namespace npuq
