#pragma once

#include <npuq/front/frozen.hpp>
#include <npuq/front/source.hpp>

#include <cstddef>

#include <utility>

// The compiler's stages, each in constant evaluations of its own. Only the image is ever used at run time, so neither
// the model's file nor anything else here reaches the object file.
namespace npuq::front {

template <class Request>
constexpr frozen_lowered lower_statically() {
    violations found;
    graph g = Request::read(found);
    return frozen_lowered::from(compiler::check_and_lower<typename Request::operators, typename Request::target>(
        std::move(g), std::move(found), Request::settings));
}

template <class Request>
inline constexpr frozen_lowered lowered = lower_statically<Request>();

constexpr plan::bit_string render(const frozen_lowered& model, int index) {
    plan::bit_string bits;
    model.pieces[index].render(model.pool.data(), bits);
    return bits;
}

template <class Request, int Index>
inline constexpr plan::bit_string piece = render(lowered<Request>, Index);

template <class Request, int... Index>
constexpr list<plan::rendered> rendered_pieces(std::integer_sequence<int, Index...> /*all*/) {
    list<plan::rendered> all;
    for (const plan::bit_string* bits : std::initializer_list<const plan::bit_string*>{&piece<Request, Index>...})
        all.add({lowered<Request>.pieces[all.size()].buffer, bits->words, bits->count, bits->pending, bits->filled});
    return all;
}

template <class Request>
constexpr list<plan::rendered> rendered_pieces() {
    return rendered_pieces<Request>(std::make_integer_sequence<int, lowered<Request>.pieces.size()>{});
}

template <class Request>
inline constexpr frozen_program program =
    frozen_program::from(compiler::link(lowered<Request>.thaw(), rendered_pieces<Request>(), Request::settings));

template <class Request>
inline constexpr frozen<violation> refusals = program<Request>.refusals;

/// Regions own whole cache lines, and whole vectors of the CPU.
constexpr std::size_t region_alignment(const compiler::settings& target) {
    return static_cast<std::size_t>(greatest(32, target.alignment()));
}

/// The constants and command streams of a model.
template <class Request>
struct alignas(region_alignment(Request::settings)) image_of {
    u64 words[static_cast<unsigned>(greatest(program<Request>.size.flash_bytes / 8, 1))]{};
};

template <class Request>
constexpr image_of<Request> make_image() {
    image_of<Request> image;
    if (refusals<Request>.size() > 0) return image;
    compiler::write_image(program<Request>.buffers.thaw(), rendered_pieces<Request>(), program<Request>.commands.data(),
                          program<Request>.commands.size(), image.words);
    return image;
}

template <class Request>
inline constexpr image_of<Request> image = make_image<Request>();

}  // namespace npuq::front
