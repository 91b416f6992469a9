#pragma once

#include <npuq/front/file_part.hpp>
#include <npuq/front/frozen.hpp>
#include <npuq/front/source.hpp>
#include <npuq/front/stand_in.hpp>

#include <cstddef>

#include <utility>

// The compiler's stages, each in constant evaluations of its own. Only the image is ever used at run time. All else is
// a template of `Key`, the stand-in for a request, so that it cannot reach the object file.
namespace npuq::front {

template <stand_in Key>
constexpr auto schedule_statically() {
    using request = original<Key>;
    violations found;
    graph g = request::read(found);
    auto backends = compiler::make_backends<typename request::backends>(request::settings);
    typename request::driver driver{g, backends, request::settings.options, found};
    compiler::scheduled_program model = compile(driver, request::settings.caller_buffers);
    return frozen_schedule<typename request::backends>::from(std::move(model), backends);
}

template <stand_in Key>
inline constexpr auto scheduled = schedule_statically<Key>();

/// It is empty unless the source is an array that holds a compiled file.
template <stand_in Key>
inline constexpr file_part copied = [] {
    using request = original<Key>;
    if constexpr (has_operator<typename request::operators, op::precompiled> && request::is_array_of_bytes)
        return longest_part(scheduled<Key>.chunks, {std::data(request::source()), sizeof(request::source())});
    else return file_part{};
}();

constexpr plan::bit_string encode(const plan::chunk& c, const u8* pool, bool is_copied) {
    plan::bit_string bits;
    if (is_copied) bits.count = c.parameters.as<plan::verbatim>().count / 8;
    else c.encode(pool, bits);
    return bits;
}

template <stand_in Key, int Index>
inline constexpr plan::bit_string chunk =
    encode(scheduled<Key>.chunks[Index], scheduled<Key>.pool.data(), copied<Key>.has(Index));

template <stand_in Key, int... Index>
constexpr list<plan::encoded_chunk> encoded_chunks(std::integer_sequence<int, Index...> /*all*/) {
    list<plan::encoded_chunk> all;
    all.reserve(sizeof...(Index));
    for (const plan::bit_string* bits : std::initializer_list<const plan::bit_string*>{&chunk<Key, Index>...})
        all.add({.buffer = scheduled<Key>.chunks[all.size()].buffer,
                 .words = bits->words,
                 .count = bits->count,
                 .pending = bits->pending,
                 .filled = bits->filled,
                 .is_in_place = copied<Key>.has(all.size())});
    return all;
}

template <stand_in Key>
constexpr list<plan::encoded_chunk> encoded_chunks() {
    return encoded_chunks<Key>(std::make_integer_sequence<int, scheduled<Key>.chunks.size()>{});
}

template <stand_in Key>
constexpr frozen_program link_statically() {
    using request = original<Key>;
    auto backends = compiler::make_backends<typename request::backends>(request::settings);
    scheduled<Key>.backends.thaw_into(backends);
    return frozen_program::from(
        compiler::link(scheduled<Key>.thaw(), backends, encoded_chunks<Key>(), request::settings.options));
}

template <stand_in Key>
inline constexpr frozen_program program = link_statically<Key>();

template <stand_in Key>
inline constexpr frozen<violation> refusals = program<Key>.refusals;

template <stand_in Key, int Index>
inline constexpr plan::step step_of = program<Key>.steps[Index];

template <stand_in Key, int Index>
inline constexpr plan::initial_state first_value_of = program<Key>.initial_states[Index];

/// After the one error, a refused model has empty ports, so that its users add no more.
template <stand_in Key, bool Input, std::size_t Index>
inline constexpr plan::io_tensor port_of =
    refusals<Key>.size() == 0 ? (Input ? program<Key>.inputs : program<Key>.outputs)[Index] : plan::io_tensor{{0}, {}};

template <stand_in Key, bool Input, std::size_t Index>
inline constexpr tensor_info port_tensor = port_of<Key, Input, Index>.tensor;

/// Regions own whole cache lines, and whole vectors of the CPU.
constexpr std::size_t region_alignment(const compiler::settings& target) {
    return static_cast<std::size_t>(max(32, target.alignment()));
}

/// Returns an object of the type that holds the words of an image.
template <stand_in Key>
constexpr auto empty_image() {
    constexpr int words = max(program<Key>.size.flash_bytes / 8, 1);
    if constexpr (constexpr file_part part = copied<Key>; part.words == 0 || refusals<Key>.size() > 0) {
        return word_array<words>{};
    } else {
        constexpr const plan::chunk& first = scheduled<Key>.chunks[part.first_chunk];
        constexpr int before =
            (program<Key>.buffers[first.buffer].offset + first.parameters.as<plan::verbatim>().first) / 8;
        return image_around<before, part.words, words - before - part.words>{};
    }
}

/// The constants and command streams of a model.
template <class Request>
struct alignas(region_alignment(Request::settings)) image_of {
    decltype(empty_image<stand_in_for<Request>>()) content{};

    /// Something whose `[]` gives each word.
    constexpr auto& words() {
        if constexpr (requires { content.part; }) return content;
        else return content.words;
    }
};

template <class Request>
constexpr image_of<Request> make_image() {
    using key = stand_in_for<Request>;
    image_of<Request> image;
    if (refusals<key>.size() > 0) return image;
    if constexpr (requires { image.content.part; }) {
        using file = file_around<copied<key>.offset, copied<key>.words, sizeof(Request::source())>;
        image.content.part = __builtin_bit_cast(file, Request::source()).part;
    }
    plan::write_image(program<key>.buffers.thaw(), encoded_chunks<key>(), program<key>.commands.data(),
                      program<key>.commands.size(), image.words());
    return image;
}

template <class Request>
inline constexpr image_of<Request> image = make_image<Request>();

/// The same bytes for a variable of the user's. Copying `image` would leave that in the object file too.
template <class Request>
consteval image_of<Request> separate_image() {
    return make_image<Request>();
}

}  // namespace npuq::front
