#pragma once

#include <npuq/front/frozen.hpp>
#include <npuq/front/target.hpp>

#include <string_view>
#include <type_traits>
#include <utility>

// Turns violations, the rules that a model breaks, into one compile error that holds the whole message.
//
// From C++26 on, `static_assert` can print a computed message. Before that, the message is cut into parts that become
// the template arguments of `the_model_is_refused`. That function fails to compile, and the compiler prints its
// arguments to say where. Either way, the rest of npuq only names the type `front::verdict<Found>`.
namespace npuq {

/// One part of a message. The compiler prints the type's name before each part, so that name is as short as can be.
///
/// Clang cuts a longer string short. It also prints numbers instead of text unless every character is written and only
/// the last is zero, so there each part is `padded` with spaces.
struct _ {
#ifdef __clang__
    static constexpr bool padded = true;
    char chars[37]{};
#else
    static constexpr bool padded = false;
    char chars[800]{};
#endif
};

/// Compiles only if there is no reason to refuse the model.
template <_... Because>
void the_model_is_refused() {
    static_assert(sizeof...(Because) == 0, "npuq refuses the model, for the reasons given with the_model_is_refused");
}

namespace front {

/// Why a static model is refused, in one message; empty if it is not.
template <class Wording = cpp_wording>
constexpr message explain(const violations& found) {
    return describe(found, "\n", Wording::option);
}

/// Returns how many characters of `rest` go into the next part: the rest of the line if that fits, or else as many
/// whole words as fit, or else as many characters.
constexpr std::size_t next_part_length(std::string_view rest) {
    std::size_t length = 0;
    for (std::size_t i = 0; i < sizeof(_); ++i) {
        const bool ends_line = i == rest.size() || rest[i] == '\n';
        if (ends_line || rest[i] == ' ') length = i;
        if (ends_line) break;
    }
    return length > 0 ? length : min(sizeof(_) - 1, rest.size());
}

/// Cuts a message into parts, and drops the space or the line end at each cut.
constexpr list<_> cut_for_printing(std::string_view rest) {
    list<_> parts;
    while (!rest.empty()) {
        const std::size_t length = next_part_length(rest);
        _ part;
        for (std::size_t i = 0; i < length; ++i) part.chars[i] = rest[i];
        if constexpr (_::padded) {
            for (std::size_t i = length; i < sizeof(_) - 1; ++i) part.chars[i] = ' ';
            part.chars[sizeof(_) - 1] = '\0';
        }
        parts.add(part);
        rest.remove_prefix(length);
        if (rest.starts_with(' ') || rest.starts_with('\n')) rest.remove_prefix(1);
    }
    return parts;
}

/// The parts of the message for these violations; there are none if there is no violation.
template <const frozen<violation>& Found, class Wording>
inline constexpr frozen<_> printed = cut_for_printing(explain<Wording>(Found.thaw()).view());

#if __cplusplus > 202302L && __cpp_static_assert >= 202306L

template <const frozen<violation>& Found, class Wording>
void refuse() {
    static_assert(Found.size() == 0, explain<Wording>(Found.thaw()));
}

/// Naming this type is an error if there is a violation.
template <const frozen<violation>& Found, class Wording = cpp_wording>
using verdict = std::integral_constant<void (*)(), refuse<Found, Wording>>;

#else

/// Naming this type is an error if there is a violation. The error comes from a function that is instantiated last, so
/// that it spoils no other declaration and nothing follows from it.
template <const frozen<violation>& Found, class Wording = cpp_wording,
          class = std::make_integer_sequence<int, printed<Found, Wording>.size()>>
struct verdict;

template <const frozen<violation>& Found, class Wording, int... Part>
struct verdict<Found, Wording, std::integer_sequence<int, Part...>>
    : std::integral_constant<void (*)(), the_model_is_refused<printed<Found, Wording>[Part]...>> {};

#endif

}  // namespace front
}  // namespace npuq
