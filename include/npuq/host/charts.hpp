#pragma once

#include <npuq/host/wording.hpp>

// The charts of the page, as SVG. Each shape has a class for its colour, and a title that shows under the pointer.
namespace npuq::host {

/// Makes text safe inside an HTML element or a double-quoted attribute. A control character becomes a question mark.
inline std::string escaped(std::string_view text) {
    std::string result;
    for (const char c : text) {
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

/// An area with two axes that start at 0. Its members take values on those axes.
class plot {
  public:
    plot(std::ostream& out, std::string_view label, int height, i64 x_end, i64 y_end)
        : out_(out), height_(height), x_end_(max(x_end, 1)), y_end_(max(y_end, 1)) {
        out_ << "<svg viewBox='0 " << -top << ' ' << left + width + right << ' ' << top + height + bottom
             << "' role=img aria-label='" << label << "'>";
    }

    /// The distance between about `count` ticks: a power of two for bytes, and else 1, 2 or 5 times a power of ten.
    static i64 tick_step(i64 end, int count, bool of_bytes) {
        for (i64 power = 1;; power *= of_bytes ? 8 : 10)
            for (const int factor : {1, 2, of_bytes ? 4 : 5})
                if (end / (power * factor) <= count) return power * factor;
    }

    void y_ticks(bool of_bytes) {
        constexpr double margin = 6, baseline = 4;  // which centres a label on its line
        const i64 step = tick_step(y_end_, 5, of_bytes);
        for (i64 value = 0; value <= y_end_; value += step) {
            line("grid", left, y(value), left + width, y(value));
            label("end", left - margin, y(value) + baseline, of_bytes ? as_bytes(value) : as_count(value));
        }
    }

    /// Labels a place on the x axis, unless the label before it is too near. Places must come from left to right.
    void x_tick(double at, const std::string& text) {
        constexpr double tick_length = 4, baseline = 20, gap = 10;
        const double half = half_width_of(text);
        if (x(at) - half < first_free_x_) return;
        line("axis", x(at), height_, x(at), height_ + tick_length);
        label("middle", x(at), height_ + baseline, text);
        first_free_x_ = x(at) + half + gap;
    }

    /// From one place on the x axis to another, and from one value up to another.
    void box(std::string_view kind, double from, double to, i64 low, i64 high, const std::string& title) {
        constexpr double thinnest = 0.5;
        out_ << "\n<rect class=" << kind << " x='" << x(from) << "' y='" << y(high) << "' width='" << x(to) - x(from)
             << "' height='" << max(y(low) - y(high), thinnest) << "'><title>" << escaped(title) << "</title></rect>";
    }

    void dot(std::string_view kind, i64 at, i64 value, const std::string& title) {
        out_ << "\n<circle class=" << kind << " cx='" << x(static_cast<double>(at)) << "' cy='" << y(value) << "' r='"
             << (kind == "chosen" ? 6 : 3.5) << "'><title>" << escaped(title) << "</title></circle>";
    }

    /// Goes right and then up or down, since a schedule serves until there is room for the next.
    void stair(i64 from, i64 from_value, i64 to, i64 to_value) {
        out_ << "<path class=front d='M" << x(static_cast<double>(from)) << ' ' << y(from_value) << 'H'
             << x(static_cast<double>(to)) << 'V' << y(to_value) << "'/>";
    }

    /// A dashed line through a place on the x axis, with a label above the area.
    void mark(double at, const std::string& text) {
        constexpr double overshoot = 5, baseline = 9;
        const double half = half_width_of(text);
        line("mark", x(at), -overshoot, x(at), height_);
        label("middle", min(max(x(at), left + half), left + width - half), -baseline, text);
    }

    void level(i64 value) { line("level", left, y(value), left + width, y(value)); }

    void finish(const std::string& x_title) {
        constexpr double baseline = 39;
        line("axis", left, height_, left + width, height_);
        label("middle", left + width / 2, height_ + baseline, x_title);
        out_ << "</svg>";
    }

  private:
    /// The area and its margins, in the units of the viewBox.
    static constexpr double left = 70, width = 980, right = 40, top = 26, bottom = 46;

    /// Wide fonts take about 8 units for a digit at the page's size.
    static double half_width_of(const std::string& text) { return 4 * static_cast<double>(text.size()); }

    double x(double at) const { return left + width * at / static_cast<double>(x_end_); }
    double y(i64 value) const { return height_ - height_ * static_cast<double>(value) / static_cast<double>(y_end_); }

    void line(std::string_view kind, double x1, double y1, double x2, double y2) {
        out_ << "<path class=" << kind << " d='M" << x1 << ' ' << y1 << 'L' << x2 << ' ' << y2 << "'/>";
    }

    void label(std::string_view anchor, double at_x, double at_y, const std::string& text) {
        out_ << "<text text-anchor=" << anchor << " x='" << at_x << "' y='" << at_y << "'>" << escaped(text)
             << "</text>";
    }

    std::ostream& out_;
    double height_;
    i64 x_end_, y_end_;
    double first_free_x_ = 0;
};

/// The page's style gives a colour to each of the classes c0 to c4.
inline std::string colour_of(auto kind) { return phrase('c', static_cast<int>(kind)); }

/// Takes the name of each colour that a chart has used, by its class.
inline void write_legend(std::ostream& out, const std::map<std::string, std::string>& names) {
    out << "<p class=legend>";
    for (const auto& [colour, name] : names) out << "<span><i class=" << colour << "></i>" << name << "</span> ";
    out << "</p>";
}

inline std::string label_of(summary::contents kind) {
    constexpr const char* names[] = {"input", "output", "feature map", "rolling buffer", "staged constants"};
    return names[static_cast<int>(kind)];
}

/// Where each step starts on the axis of time, and where the last ends. A layer has a width of 1, however many steps it
/// takes in a row, and the two ends of the timeline have half of that.
inline std::vector<double> step_starts(const std::vector<int>& timeline) {
    constexpr double end_width = 0.5;
    std::vector<double> starts{0, end_width};
    for (std::size_t first = 1, end = 1; first + 1 < timeline.size(); first = end) {
        while (end + 1 < timeline.size() && timeline[end] == timeline[first]) ++end;
        const double start = starts.back();
        for (std::size_t i = 1; i <= end - first; ++i)
            starts.push_back(start + static_cast<double>(i) / static_cast<double>(end - first));
    }
    starts.push_back(starts.back() + end_width);
    return starts;
}

/// Each buffer is a rectangle. Time runs to the right, and addresses run upwards.
inline void draw_arena(std::ostream& out, const summary& s) {
    const auto steps = static_cast<int>(s.timeline.size());
    const std::vector<double> starts = step_starts(s.timeline);
    const auto start_of = [&](int step) { return starts[to_size(min(step, steps))]; };
    plot chart{out, "The arena over time", 260, static_cast<i64>(starts.back()), s.size.arena_bytes};
    chart.y_ticks(/*of_bytes=*/true);
    std::map<std::string, std::string> legend;
    for (const summary::block& b : s.arena) {
        legend[colour_of(b.kind)] = label_of(b.kind);
        chart.box(colour_of(b.kind), start_of(b.first), start_of(b.last + 1), b.offset, b.offset + b.bytes,
                  phrase(b.name, ": ", as_bytes(b.bytes), " at offset ", grouped(b.offset)));
    }
    if (s.memory == memory_mode::dedicated_sram) chart.level(s.size.fast_start);
    // The two ends of the timeline are no layer's.
    for (int step = 1; step + 1 < steps; ++step)
        if (const int layer = s.timeline[to_size(step)]; step == 1 || layer != s.timeline[to_size(step - 1)])
            chart.x_tick(start_of(step) + 0.5, std::to_string(layer));
    if (s.peak_bytes > 0)
        chart.mark((start_of(s.peak_step) + start_of(s.peak_step + 1)) / 2,
                   phrase("peak: ", as_bytes(s.peak_bytes), " in use at layer ", s.timeline[to_size(s.peak_step)]));
    chart.finish("layers, in the order in which they run");
    write_legend(out, legend);
}

/// Each layer is a bar, whose parts are what the NPU waits for.
inline void draw_cycles(std::ostream& out, const summary& s) {
    constexpr double gap = 0.1;
    const auto slowest = std::ranges::max_element(s.layers, {}, &summary::layer::estimated_cycles);
    plot chart{out, "The estimated cycles of each layer", 160, std::ssize(s.layers), slowest->estimated_cycles};
    chart.y_ticks(/*of_bytes=*/false);
    const i64 label_step = plot::tick_step(std::ssize(s.layers), 25, /*of_bytes=*/false);
    std::map<std::string, std::string> legend;
    for (int position = 0; const summary::layer& l : s.layers) {
        i64 low = 0;
        for (std::size_t part = 0; part < bottleneck_count; ++part) {
            const i64 cycles = l.cycles_by_bottleneck[part];
            if (cycles == 0) continue;
            const std::string& name = legend[colour_of(part)] =
                label_of(static_cast<bottleneck>(part), external_name(s));
            chart.box(colour_of(part), position + gap, position + 1 - gap, low, low + cycles,
                      phrase("layer ", l.index, " (", l.type, "), ", name, ": ", grouped(cycles), " of ",
                             grouped(l.estimated_cycles), " cycles"));
            low += cycles;
        }
        if (position % label_step == 0) chart.x_tick(position + 0.5, std::to_string(l.index));
        ++position;
    }
    chart.finish("layer");
    write_legend(out, legend);
}

inline void draw_tradeoff(std::ostream& out, const summary& s) {
    const i64 most_bytes = max(s.tradeoff.back().size.sram_bytes, s.size.sram_bytes);
    const i64 most_cycles = max(s.tradeoff.front().estimated_cycles, s.estimated_cycles);
    const i64 x_end = most_bytes + most_bytes / 20;
    plot chart{out, "Estimated cycles against SRAM", 180, x_end, most_cycles + most_cycles / 10};
    chart.y_ticks(/*of_bytes=*/false);
    for (i64 bytes = 0; bytes <= x_end; bytes += plot::tick_step(x_end, 10, /*of_bytes=*/true))
        chart.x_tick(static_cast<double>(bytes), as_bytes(bytes));
    const auto title = [](const plan::statistics& size, i64 cycles) {
        return phrase(as_bytes(size.sram_bytes), ", ", grouped(cycles), " cycles");
    };
    const tradeoff_point* before = nullptr;
    for (const tradeoff_point& p : s.tradeoff) {
        if (before != nullptr)
            chart.stair(before->size.sram_bytes, before->estimated_cycles, p.size.sram_bytes, p.estimated_cycles);
        chart.dot("c0", p.size.sram_bytes, p.estimated_cycles,
                  phrase(title(p.size, p.estimated_cycles), ": ", option_of(p)));
        before = &p;
    }
    const std::string chosen = "chosen: " + title(s.size, s.estimated_cycles);
    chart.mark(s.size.sram_bytes, chosen);
    chart.dot("chosen", s.size.sram_bytes, s.estimated_cycles, chosen);
    chart.finish("SRAM");
}

}  // namespace npuq::host
