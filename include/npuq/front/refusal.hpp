#pragma once

#include <npuq/front/frozen.hpp>

#include <string_view>
#include <type_traits>
#include <utility>

// Turns violations into one compile error that holds the whole message.
namespace npuq {

/// Part of a message, as a template argument that the compiler prints. Clang cuts longer strings short, and prints
/// numbers instead unless every character is written and only the last is zero.
struct _ {
#ifdef __clang__
    static constexpr bool padded = true;
    char chars[37]{};
#else
    static constexpr bool padded = false;
    char chars[800]{};
#endif
};

template <_... Because>
void the_model_is_refused() {
    static_assert(sizeof...(Because) == 0, "npuq refuses the model, for the reasons given with the_model_is_refused");
}

namespace front {

/// Cuts a message at line ends, and between words where a line is too long.
constexpr list<_> cut_for_printing(std::string_view rest) {
    list<_> parts;
    while (!rest.empty()) {
        std::size_t length = 0;
        for (std::size_t i = 0; i < sizeof(_) && (i == 0 || rest[i - 1] != '\n'); ++i) {
            if (i == rest.size() || rest[i] == ' ' || rest[i] == '\n') length = i;
            if (i == rest.size()) break;
        }
        if (length == 0) length = min(sizeof(_) - 1, rest.size());
        _ part;
        for (std::size_t i = 0; i < (_::padded ? sizeof(_) : length); ++i)
            part.chars[i] = i < length ? rest[i] : i + 1 < sizeof(_) ? ' ' : '\0';
        parts.add(part);
        rest.remove_prefix(length);
        if (rest.starts_with(' ') || rest.starts_with('\n')) rest.remove_prefix(1);
    }
    return parts;
}

template <const frozen<violation>& Found>
inline constexpr frozen<_> printed = cut_for_printing(explain(Found.thaw()).view());

#if __cplusplus > 202302L && __cpp_static_assert >= 202306L

template <const frozen<violation>& Found>
void refuse() {
    static_assert(Found.size() == 0, explain(Found.thaw()));
}

template <const frozen<violation>& Found>
using verdict = std::integral_constant<void (*)(), refuse<Found>>;

#else

/// Naming this type is an error if there is a violation. The error comes from a function that is instantiated last, so
/// that it spoils no other declaration and nothing follows from it.
template <const frozen<violation>& Found, class = std::make_integer_sequence<int, printed<Found>.size()>>
struct verdict;

template <const frozen<violation>& Found, int... Part>
struct verdict<Found, std::integer_sequence<int, Part...>>
    : std::integral_constant<void (*)(), the_model_is_refused<printed<Found>[Part]...>> {};

#endif

}  // namespace front
}  // namespace npuq
