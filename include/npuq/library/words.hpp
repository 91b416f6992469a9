#pragma once

#include <npuq/front/target.hpp>

#include <initializer_list>
#include <span>
#include <string_view>

// Reads the words that follow the name in npuq_add_model. The build systems pass them along unread, so that both take
// the same options and give the same errors. An option is a keyword and its values, which are all the words up to the
// next keyword.
namespace npuq::library {

struct choices {
    int npu = compiler::settings::no_npu;
    bool portable = false;
    bool step_hooks = false;
    npuq::options options{};
    violation mistake{};  ///< the first; it has no rule if there is none

    constexpr bool valid() const { return mistake.rule.empty(); }
};

class word_reader {
  public:
    constexpr explicit word_reader(std::span<const std::string_view> words)
        : next_(words.data()), end_(next_ + words.size()) {}

    constexpr choices read() {
        list<std::string_view> seen;
        while (next_ != end_ && chosen_.valid()) {
            keyword_ = *next_++;
            if (!is_keyword(keyword_)) fail(format(keyword_, " is not an option of npuq_add_model"), all_keywords());
            else if (seen.contains(keyword_)) fail(format(keyword_, " is given twice"));
            else read_option();
            seen.add(keyword_);
        }
        if (!seen.contains("TARGET")) fail(format("npuq_add_model needs a TARGET, such as cpu or ethos-u55-128"));
        return chosen_;
    }

  private:
    static constexpr std::string_view keywords[] = {
        "TARGET",          "OPTIMISE",     "SRAM_LIMIT",    "FLASH_LIMIT",       "MEMORY",        "SRAM_TIMING",
        "EXTERNAL_TIMING", "KEEP_INPUTS",  "CALLER_INPUTS", "INTEGER_EDGES",     "ALLOW_CPU",     "ALLOW_INEXACT",
        "DEVICE",          "ARENA",        "ARENA_SECTION", "CONSTANTS_SECTION", "TARGET_HEADER", "STEP_HOOKS",
        "MODEL",           "INPUT_SCALES", "OUTPUT_SCALES"};

    static constexpr bool is_keyword(std::string_view word) {
        for (const std::string_view keyword : keywords)
            if (keyword == word) return true;
        return false;
    }

    static constexpr text all_keywords() {
        text words = format("these are:");
        for (const std::string_view keyword : keywords) words << ' ' << keyword;
        return words;
    }

    constexpr void read_option() {
        options& o = chosen_.options;
        if (keyword_ == "TARGET") read_target();
        else if (keyword_ == "OPTIMISE") o.optimise = static_cast<goal>(one_of({"speed", "size"}));
        else if (keyword_ == "SRAM_LIMIT") o.sram_limit = whole_number(limits::arena_bytes);
        else if (keyword_ == "FLASH_LIMIT") o.flash_limit = whole_number(limits::file_bytes);
        else if (keyword_ == "MEMORY")
            o.memory = static_cast<memory_mode>(one_of({"shared-sram", "sram-only", "dedicated-sram"}));
        else if (keyword_ == "SRAM_TIMING") o.timings.sram = timing();
        else if (keyword_ == "EXTERNAL_TIMING") o.timings.external = timing();
        else if (keyword_ == "KEEP_INPUTS") o.keep_inputs = true;
        else if (keyword_ == "CALLER_INPUTS") o.caller_inputs = true;
        else if (keyword_ == "INTEGER_EDGES") o.integer_edges = true;
        else if (keyword_ == "ALLOW_CPU") o.allow_cpu = operators(builtin_operators{});
        else if (keyword_ == "ALLOW_INEXACT") o.allow_inexact = operators(builtin_operators{});
        else if (keyword_ == "STEP_HOOKS") chosen_.step_hooks = true;
        else if (keyword_ == "INPUT_SCALES") o.input_scales = scales();
        else if (keyword_ == "OUTPUT_SCALES") o.output_scales = scales();
        // The preprocessor acts on the rest.
        else if (keyword_ == "DEVICE") one_of({"simulator", "core_driver", "blocking_driver", "own"});
        else if (keyword_ == "ARENA") one_of({"own"});  // CMake turns the name of an arena into this
        else if (keyword_ == "MODEL") fail(format("MODEL is given twice"));  // the build has taken the first
        else value();
    }

    constexpr void fail(const text& what, const text& instead = {}) {
        if (chosen_.valid()) chosen_.mistake = {.rule = "words", .requirement = what, .seen = instead};
    }

    constexpr bool has_value() const { return next_ != end_ && !is_keyword(*next_); }

    constexpr std::string_view value() {
        if (has_value()) return *next_++;
        fail(format(keyword_, " lacks a value"));
        return {};
    }

    /// Returns the position of the value among the names.
    constexpr int one_of(const list<std::string_view>& names) {
        const std::string_view word = value();
        for (int i = 0; i < names.size(); ++i)
            if (names[i] == word) return i;
        text all;
        for (int i = 0; i < names.size(); ++i) all << (i == 0 ? "" : i + 1 < names.size() ? ", " : " or ") << names[i];
        fail(format(keyword_, " must be ", all, ", but it is ", word));
        return 0;
    }

    constexpr void read_target() {
        list<std::string_view> names;
        for (int npu = 0; npu < ethosu::npu_count; ++npu) names.add(ethosu::npu_name(npu));
        names.add("cpu");
        const int portable = names.add("portable-cpu"), position = one_of(names);
        if (position < ethosu::npu_count) chosen_.npu = position;
        chosen_.portable = position == portable;
    }

    /// Decimal digits, perhaps with a point and a negative exponent. It is negative for anything else.
    static constexpr double number_in(std::string_view word) {
        if (const std::size_t e = word.find("e-"); e != std::string_view::npos) {
            constexpr int smallest_exponent = 45;  // of a float
            const double exponent = number_in(word.substr(e + 2));
            if (exponent < 0 || exponent > smallest_exponent) return -1;
            double number = number_in(word.substr(0, e));
            for (int i = 0; i < exponent; ++i) number /= 10;
            return number;
        }
        double digits = 0, divisor = 0;
        for (const char c : word) {
            if (c == '.' && divisor == 0) {
                divisor = 1;
                continue;
            }
            if (c < '0' || c > '9' || word.size() > 32) return -1;
            digits = 10 * digits + (c - '0');
            divisor *= 10;
        }
        return word.empty() || word == "." ? -1 : digits / max(divisor, 1);
    }

    constexpr int whole_number(int most) {
        const std::string_view word = value();
        const double number = number_in(word);
        if (number >= 0 && number <= most && number == static_cast<int>(number)) return static_cast<int>(number);
        fail(format(keyword_, " takes a whole number up to ", most, ", but it has ", word));
        return 0;
    }

    /// The compiler checks the ranges, as it does for any model.
    constexpr memory_timing timing() {
        const double rate = end_ - next_ >= 3 ? number_in(*next_++) : -1;
        if (rate < 0) fail(format(keyword_, " takes the bytes in a cycle, the bytes of a burst, and the latency"));
        return {.bytes_per_cycle = static_cast<float>(rate),
                .burst_bytes = whole_number(limits::file_bytes),
                .latency = whole_number(limits::file_bytes)};
    }

    /// A scale and a zero point for each tensor. The compiler checks their ranges.
    constexpr edge_scales scales() {
        constexpr int beyond_every_type = 1 << 20;
        edge_scales all;
        do {
            const double scale = number_in(value());
            const std::string_view word = has_value() ? value() : "";
            const double size = number_in(word.substr(word.starts_with('-') ? 1 : 0));
            if (scale < 0 || size < 0 || size > beyond_every_type || size != static_cast<int>(size) ||
                all.size() == edge_scales::capacity())
                fail(format(keyword_, " takes a scale and a whole zero point for each of at most ",
                            edge_scales::capacity(), " tensors"));
            else all.add({static_cast<float>(scale), static_cast<int>(word.starts_with('-') ? -size : size)});
        } while (has_value());
        return all;
    }

    /// Without names, it is every operator.
    template <an_operator... Known>
    constexpr operator_set operators(const boost::hana::basic_tuple<Known...>& /*known*/) {
        if (!has_value()) return every_operator;
        const list<std::string_view> names{Known::name...};
        operator_set set;
        constexpr int most = decltype(set.ids)::capacity();
        while (has_value()) {
            const std::string_view name = value();
            if (!names.contains(name))
                fail(format(name, " after ", keyword_, " is neither an operator, such as MAXIMUM, nor an option"));
            else if (set.ids.size() < most) set.ids.add(id_from(name));
            else fail(format(keyword_, " takes at most ", most, " operators, or none for all"));
        }
        return set;
    }

    const std::string_view *next_, *end_;
    std::string_view keyword_;
    choices chosen_;
};

/// After a mistake the target is the first NPU, which suits every device, so that the library gives no second error.
constexpr choices read_words(std::initializer_list<std::string_view> words) {
    choices chosen = word_reader{std::span{words.begin(), words.size()}}.read();
    if (!chosen.valid()) return {.npu = 0, .mistake = chosen.mistake};
    return chosen;
}

/// Words the advice of a refusal for npuq_add_model.
struct build_wording {
    static constexpr text option(std::string_view what, const list<std::string_view>& operators) {
        text words = format("give the model the option ", what == "cpu" ? "ALLOW_CPU" : "ALLOW_INEXACT");
        for (const std::string_view name : operators) words << ' ' << name;
        return words;
    }
};

template <int Npu, bool Portable>
struct build_target : basic_target<Npu, std::conditional_t<Portable, simd::portable, simd::native>> {
    using wording = build_wording;
};

template <const choices& Chosen>
using target_for = build_target<Chosen.npu, Chosen.portable>;

}  // namespace npuq::library
