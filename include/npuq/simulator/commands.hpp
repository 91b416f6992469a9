#pragma once

#include <npuq/backends/ethosu/hardware.hpp>
#include <npuq/backends/ethosu/u55/registers.hpp>
#include <npuq/base/bytes.hpp>
#include <npuq/base/list.hpp>
#include <npuq/simulator/hazard.hpp>

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

namespace npuq::simulation {

using ethosu::code;

/// `Code` is the enumeration of one generation's commands.
template <class Code>
struct basic_command {
    int offset = 0;  ///< bytes from the start of the stream, as the NPU reports its position
    Code what = Code::stop;
    int parameter = 0;
    u32 data = 0;  ///< the second word, if the command has one
};

/// Empty for a code that is no command.
constexpr std::string_view name_of(code c) {
    switch (c) {
#define NPUQ_CASE(name, value) \
    case code::name: return #name;
        NPUQ_ETHOSU_COMMANDS(NPUQ_CASE)
#undef NPUQ_CASE
    }
    return {};
}

template <class Code>
struct basic_payload {
    std::optional<u32> configuration;
    list<basic_command<Code>> commands;
};

template <class Code>
constexpr list<basic_command<Code>> parse_stream(byte_view stream) {
    list<basic_command<Code>> commands;
    for (int at = 0; at < stream.size; at += 4) {
        basic_command<Code> next{
            .offset = at, .what = static_cast<Code>(stream.load<u16>(at)), .parameter = stream.load<u16>(at + 2)};
        expect(!name_of(next.what).empty(), hazard::registers, "unknown command ", stream.load<u16>(at), " at byte ",
               at);
        if (has_second_word(next.what)) {
            at += 4;
            expect(at < stream.size, hazard::payload, "the stream ends inside its last command");
            next.data = stream.load<u32>(at);
        }
        commands.add(next);
    }
    return commands;
}

/// Reads a payload as Arm's core driver does.
/// `architecture` is the id word of the generation, and `name` is that in words.
template <class Code>
constexpr basic_payload<Code> parse_payload_for(byte_view bytes, u32 architecture, std::string_view name) {
    namespace action = ethosu::payload;
    namespace driver_word = ethosu::driver_word;
    expect(bytes.size % 4 == 0 && bytes.size < 2 * ethosu::largest_stream_bytes, hazard::payload,
           "a payload is whole words, and its stream is at most 16 MiB; this has ", bytes.size, " bytes");
    expect(bytes.size >= 4 && bytes.load<u32>(0) == action::magic, hazard::payload,
           "the payload does not start with COP1");
    basic_payload<Code> parsed;
    for (int at = 4; at < bytes.size;) {
        const u32 word = bytes.load<u32>(at);
        const auto what = static_cast<u32>(driver_word::action.of(word));
        at += 4;
        if (what == action::configuration) {
            expect(at + 8 <= bytes.size, hazard::payload, "the payload ends inside its configuration");
            parsed.configuration = bytes.load<u32>(at);
            const ethosu::field version = driver_word::major_and_minor_version;
            expect(version.of(bytes.load<u32>(at + 4)) == version.of(architecture), hazard::payload,
                   "the stream is for another architecture than ", name);
            at += 8;
        } else if (what == action::stream) {
            const int length = driver_word::stream_bytes(word);
            expect(length <= ethosu::largest_stream_bytes, hazard::alignment, "the stream is longer than 16 MiB");
            expect(length <= bytes.size - at, hazard::payload, "the payload ends inside its stream");
            expect(at % 16 == 0, hazard::alignment, "the stream starts at byte ", at, ", not on a 16-byte boundary");
            expect(parsed.commands.empty(), hazard::payload, "the payload has more than one stream");
            parsed.commands = parse_stream<Code>(bytes.slice(at, length));
            at += length;
        } else {
            expect(what == action::nothing, hazard::payload, "unknown driver action ", what);
        }
    }
    return parsed;
}

using command = basic_command<code>;
using parsed_payload = basic_payload<code>;

/// A payload for the Ethos-U55 or U65.
constexpr parsed_payload parse_bytes(byte_view payload) {
    return parse_payload_for<code>(payload, ethosu::payload::architecture, "1.0, that of Ethos-U55 and U65");
}

inline parsed_payload parse_payload(std::span<const std::byte> payload) { return parse_bytes(view_of(payload)); }

}  // namespace npuq::simulation
