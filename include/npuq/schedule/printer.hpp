#pragma once

#include <npuq/schedule/layout.hpp>

#include <string>

// Writes tasks and their schedule as text, for people. `b3` is buffer 3. It is for hosts.
namespace npuq::schedule {

inline std::string print_buffer(const plan::lowered_program& program, int index) {
    const plan::buffer& b = program.buffers[index];
    constexpr std::string_view regions[] = {"constant", "arena", "fast", "state", "caller's"};
    return format('b', index, " (", regions[min(static_cast<int>(b.where), plan::region_count)], ", ", b.bytes,
                  " bytes)")
        .data();
}

/// `describe(task)` gives the back end's words for what a task computes.
std::string print_tasks(const plan::lowered_program& program, const sequence& s,
                        std::invocable<const plan::task&> auto describe) {
    std::string lines;
    for (int time = 1; const plan::task& task : program.tasks) {
        const footprint& own = s.at(time);
        lines += format("task ", time++, " of operator ", task.node, ": ", describe(task), '\n').view();
        for (const plan::access& input : own.inputs)
            if (input.exists()) lines += "    reads " + print_buffer(program, input.buffer) + '\n';
        if (own.output.exists()) lines += "    writes " + print_buffer(program, own.output.buffer) + '\n';
        for (const int other : own.others) lines += "    uses " + print_buffer(program, other) + '\n';
        if (own.takes_stripes)
            lines += format("    takes stripes of its ", own.rows.output, " rows, with a window ",
                            own.rows.dilated_size(), " high and a stride of ", own.rows.stride, '\n')
                         .view();
    }
    return lines;
}

inline std::string print_layout(const sequence& s, const layout& placed) {
    std::string lines;
    for (const group& g : placed.groups) {
        if (s.at(g.first).backend < 0) continue;
        text line = g.height == 0 ? format("task ", g.first, " runs whole")
                                  : format("tasks ", g.first, " to ", g.last, " run ",
                                           runs_upwards(placed, g) ? "upwards" : "downwards",
                                           " as a cascade, in stripes of ", g.height, " rows");
        lines += (line << ": about " << g.cycles << " cycles in " << g.bytes << " bytes, " << g.staging_bytes
                       << " of them for constants\n")
                     .view();
    }
    for (const placed_buffers* memory : {&placed.sram, &placed.spilled})
        for (const allocation& a : memory->allocations) {
            text line = format('b', a.buffer, memory == &placed.spilled ? " spilled, at " : " at ", a.offset, ", ",
                               a.bytes, " bytes, from time ", a.live.first, " to ", a.live.last);
            if (const int rows = placed.rolling_rows[a.buffer]; rows > 0)
                line << ", a rolling buffer of " << rows << " rows";
            if (a.overlaps.buffer >= 0) line << ", may overlap b" << a.overlaps.buffer;
            lines += (line << '\n').view();
        }
    return lines.append(format("the feature maps end at ", placed.sram.bytes, ", and staged constants may go up to ",
                               placed.ceiling, ": about ", placed.cycles, " cycles in all\n")
                            .view());
}

}  // namespace npuq::schedule
