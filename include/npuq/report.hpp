#pragma once

#include <npuq/host/summary.hpp>

#include <nlohmann/json.hpp>

#include <iomanip>

// Prints a `summary`, which says what the compiler made of a model, as JSON, as text or as one HTML page.
//
// Each form has the statistics of the whole model and a row for each layer, that is, each operator of the source. The
// JSON and the page also show the arena: each buffer's addresses, and the steps of the timeline during which it is
// live.
namespace npuq {
namespace host {

/// Returns the statistics of the whole model by name, in the order in which every form prints them.
inline nlohmann::ordered_json figures_of(const summary& s) {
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
            {"cpp", s.cpp}};
}

/// Returns a value as JSON prints it, but a string without its quotes.
inline std::string plain_text(const nlohmann::ordered_json& value) {
    return value.is_string() ? value.get<std::string>() : value.dump();
}

/// Makes text safe inside an HTML element or a double-quoted attribute. A control character becomes a question mark.
inline std::string escaped(std::string_view words) {
    std::string result;
    for (const char c : words) {
        switch (c) {
        case '&': result += "&amp;"; break;
        case '<': result += "&lt;"; break;
        case '>': result += "&gt;"; break;
        case '"': result += "&quot;"; break;
        default: result += static_cast<u8>(c) < ' ' ? '?' : c;
        }
    }
    return result;
}

/// Draws the arena as SVG, with a rectangle for each buffer. Time runs to the right, and addresses run upwards.
class arena_chart {
  public:
    explicit arena_chart(const summary& s)
        : summary_(s), step_width_(width / static_cast<double>(max(s.timeline.size(), 1))) {
        for (const summary::block& buffer : s.arena) arena_end_ = max(arena_end_, buffer.offset + buffer.bytes);
    }

    void draw(std::ostream& out) const {
        out << R"(<svg viewBox="0 -12 1000 392" role="img" aria-label="The arena over time">)";
        draw_buffers(out);
        label_addresses(out);
        label_steps(out);
        out << "<text text-anchor='middle' x='530' y='376'>steps, labelled by their layer</text></svg>";
    }

  private:
    /// The area of the rectangles, in the units of the viewBox. The rest of that holds the labels.
    static constexpr double left = 70, width = 920, height = 340;

    void draw_buffers(std::ostream& out) const {
        // In degrees. It shares no factor with 360, so neighbours differ and a colour comes back as late as it can.
        constexpr int hue_step = 67;
        const double byte_height = height / static_cast<double>(arena_end_);
        int hue = 0;
        for (const summary::block& buffer : summary_.arena) {
            hue = (hue + hue_step) % 360;
            const double x = left + buffer.first * step_width_;
            const double y = height - static_cast<double>(buffer.offset + buffer.bytes) * byte_height;
            const double buffer_width = (buffer.last - buffer.first + 1) * step_width_;
            const double buffer_height = max(static_cast<double>(buffer.bytes) * byte_height, 1);
            out << "<rect x='" << x << "' y='" << y << "' width='" << buffer_width << "' height='" << buffer_height
                << "' fill='hsl(" << hue << ",55%,60%)'><title>" << escaped(buffer.name) << ": " << buffer.bytes
                << " bytes at " << buffer.offset << "</title></rect>";
        }
    }

    void label_addresses(std::ostream& out) const {
        constexpr int intervals = 4;
        constexpr double margin = 6, baseline = 4;  // which centres a label on its address
        for (int i = 0; i <= intervals; ++i)
            out << "<text text-anchor='end' x='" << left - margin << "' y='"
                << height * (intervals - i) / intervals + baseline << "'>" << arena_end_ * i / intervals << "</text>";
    }

    /// Labels the first step of each run of one layer, where there is room. The two ends of the timeline get no label.
    void label_steps(std::ostream& out) const {
        constexpr double label_width = 26, baseline = 16;
        const std::vector<int>& layers = summary_.timeline;
        double first_free_x = 0;
        for (std::size_t i = 1; i + 1 < layers.size(); ++i) {
            const double x = left + (static_cast<double>(i) + 0.5) * step_width_;
            if (x < first_free_x || (i > 1 && layers[i] == layers[i - 1])) continue;
            out << "<text text-anchor='middle' x='" << x << "' y='" << height + baseline << "'>" << layers[i]
                << "</text>";
            first_free_x = x + label_width;
        }
    }

    const summary& summary_;
    double step_width_;
    i64 arena_end_ = 1;  ///< at least 1, since heights are divided by it
};

/// Writes the HTML table of the layers, with a bar for each one's cycles.
inline void write_layer_table(std::ostream& out, const summary& s) {
    i64 most_cycles = 1;
    for (const summary::layer& layer : s.layers) most_cycles = max(most_cycles, layer.estimated_cycles);
    out << "<table><tr><th class=number>layer<th>type<th>output<th>runs"
           "<th class=number colspan=2>estimated NPU cycles<th class=number>floor<th class=number>bytes of "
           "constants<th>why";
    for (const summary::layer& layer : s.layers) {
        out << "\n<tr class=" << layer.place << '>';
        out << "<td class=number>" << layer.index;
        out << "<td>" << escaped(layer.type);
        out << "<td class=name title=\"" << escaped(layer.output) << "\">" << escaped(layer.output);
        out << "<td>" << layer.place;
        out << "<td class=number>" << layer.estimated_cycles;
        out << "<td><meter max=" << most_cycles << " value=" << layer.estimated_cycles << "></meter>";
        out << "<td class=number>" << layer.floor.cycles();
        out << "<td class=number>" << layer.constant_bytes;
        out << "<td>" << escaped(layer.reason);
    }
    out << "</table>";
}

}  // namespace host

/// Returns the whole summary as one JSON object. Bytes of a name that are not UTF-8 are replaced.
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
                                 {"floor_cycles", l.floor.cycles()},
                                 {"constant_bytes", l.constant_bytes}});
    for (const summary::block& b : s.arena)
        all["arena"].push_back(
            {{"name", b.name}, {"offset", b.offset}, {"bytes", b.bytes}, {"first", b.first}, {"last", b.last}});
    all["timeline"] = s.timeline;
    return all.dump(/*indent=*/2, /*indent_char=*/' ', /*ensure_ascii=*/false,
                    nlohmann::json::error_handler_t::replace) +
           '\n';
}

/// Returns the statistics and the table of layers, in columns for a terminal.
inline std::string to_text(const summary& s) {
    constexpr int name_width = 18, index_width = 5, type_width = 29, place_width = 5, cycles_width = 13,
                  bytes_width = 11;
    std::ostringstream out;
    out.imbue(std::locale::classic());
    const nlohmann::ordered_json figures = host::figures_of(s);
    for (const auto& [name, value] : figures.items())
        out << std::left << std::setw(name_width) << name << host::plain_text(value) << '\n';
    const auto row = [&](const auto& index, std::string_view type, std::string_view place, const auto& cycles,
                         const auto& floor, const auto& bytes, std::string_view reason) {
        out << std::right << std::setw(index_width) << index << "  ";
        out << std::left << std::setw(type_width) << type << std::setw(place_width) << place;
        out << std::right << std::setw(cycles_width) << cycles << std::setw(cycles_width) << floor
            << std::setw(bytes_width) << bytes;
        out << "  " << reason << '\n';
    };
    out << '\n';
    row("layer", "type", "runs", "est. cycles", "floor", "constants", "why");
    for (const summary::layer& l : s.layers)
        row(l.index, l.type, l.place, l.estimated_cycles, l.floor.cycles(), l.constant_bytes, l.reason);
    return out.str();
}

/// Returns a page with the statistics, a chart of the arena and the layers. It needs no other file, and has no script.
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
        out << "<tr><th>" << name << "<td>" << escaped(host::plain_text(value));
    out << "</table><h2>Arena</h2><p>Bytes against time. Point at a buffer for its name. Where two overlap, a result "
           "takes the rows that its input frees.</p>";
    host::arena_chart{s}.draw(out);
    out << "<h2>Layers</h2><div class=wide>";
    host::write_layer_table(out, s);
    out << "</div></html>\n";
    return out.str();
}

}  // namespace npuq
