#pragma once

#include <npuq/base/erased.hpp>

#include <type_traits>

// Keeps what the compiler works on out of the object file.
//
// A template that is given something of internal linkage, such as a `static` array, has internal linkage itself. GCC
// writes such a variable out whole, even if only constant evaluation reads it: as data at -O0, and as debug information
// at any level. It writes a variable of external linkage only if run-time code uses it. So each intermediate result is
// a variable template of a stand-in: a numbered type of external linkage, which leads back to the original type.
//
// The numbers mean nothing outside one source file. Whatever exists at run time is therefore a template of the original
// type, and copies what it needs from an intermediate result in a constant expression.
namespace npuq::front {

#ifndef __clang__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#if __GNUC__ >= 16
#pragma GCC diagnostic ignored "-Wsfinae-incomplete"
#endif
#endif

/// `File` tells source files apart, so that the linker cannot take one file's result for another's.
template <int Number, u32 File = id_from(__BASE_FILE__)>
struct numbered {
    /// It has no definition until a type takes this number.
    friend auto original_of(numbered);
};

/// Numbers are taken in order, so bisection finds the first free one. `Asker` keeps the compiler from reusing the
/// answer that an earlier type got.
template <class Asker, int Low = 0, int High = 1 << 16>
consteval int first_free_number() {
    constexpr int middle = (Low + High) / 2;
    if constexpr (Low == High) return Low;
    else if constexpr (requires { original_of(numbered<middle>{}); })
        return first_free_number<Asker, middle + 1, High>();
    else return first_free_number<Asker, Low, middle>();
}

template <class Original>
struct numbering {
    using type = numbered<first_free_number<Original>()>;

    friend auto original_of(type /*taken*/) { return std::type_identity<Original>{}; }
};

#ifndef __clang__
#pragma GCC diagnostic pop
#endif

template <class Original>
using stand_in_for = typename numbering<Original>::type;

template <class T>
inline constexpr bool is_stand_in = false;

template <int Number>
inline constexpr bool is_stand_in<numbered<Number>> = true;

template <class T>
concept stand_in = is_stand_in<T>;

template <stand_in Key>
using original = typename decltype(original_of(Key{}))::type;

/// The intermediate result of a type that has a static function `compute`.
template <stand_in Key>
inline constexpr auto computed = original<Key>::compute();

/// Names an object by a type that has no definition. Where an object is itself a template argument of something that
/// exists at run time, Clang's debug information holds its address, and that keeps it in the object file at -O0.
template <class T, const T& Object>
struct reference_to;

template <const auto& Object>
using name_for = reference_to<std::remove_cvref_t<decltype(Object)>, Object>;

/// For a variable template that must take the object itself.
#ifdef __clang__
#define NPUQ_NO_DEBUG_ADDRESS [[gnu::nodebug]]
#else
#define NPUQ_NO_DEBUG_ADDRESS
#endif

/// The object that has such a name, as `get()`.
template <class Name>
struct referent;

template <class T, const T& Object>
struct referent<reference_to<T, Object>> {
    static constexpr const T& get() { return Object; }
};

}  // namespace npuq::front
