// Vela's configuration files, which describe a board's memories in the INI format.
#include "vela_config.hpp"

#include "files.hpp"

#include <npuq/backends/ethosu/npus.hpp>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/lexical_cast.hpp>
#include <boost/property_tree/ini_parser.hpp>

#include <algorithm>
#include <map>
#include <sstream>

namespace run {
namespace {

constexpr std::size_t max_config_bytes = 1 << 20;

/// Some editors start a file of UTF-8 with these bytes.
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

bool is_among(std::string_view word, std::initializer_list<std::string_view> known) {
    return std::ranges::count(known, word) > 0;
}

/// Whether a System_Config section may have a key. Most join a kind of memory and a property, as in sram_clock_scale.
bool is_system_key(std::string_view key) {
    if (is_among(key, {"inherit", "core_clock", "axi0_port", "axi1_port"})) return true;
    const std::size_t joint = key.find('_');
    return joint != std::string_view::npos &&
           is_among(key.substr(0, joint), {"sram", "dram", "onchipflash", "offchipflash"}) &&
           is_among(key.substr(joint + 1), {"clock_scale", "ports_used", "burst_length", "read_latency",
                                            "write_latency", "max_reads", "max_writes"});
}

/// Whether a Memory_Mode section may have a key.
bool is_mode_key(std::string_view key) {
    return is_among(key, {"inherit", "arena_cache_size", "const_mem_area", "arena_mem_area", "cache_mem_area"});
}

/// The sections of Vela's configuration files. As in Vela, a later file adds to an earlier one, and keys have no case.
class vela_config {
  public:
    explicit vela_config(const std::vector<fs::path>& files) {
        if (files.empty()) {
            // This is what every vela.ini means by these names, for a command that names no file.
            sections_["Memory_Mode.Sram_Only"] = {{"const_mem_area", "Axi0"}, {"arena_mem_area", "Axi0"}};
            sections_["Memory_Mode.Shared_Sram"] = {{"const_mem_area", "Axi1"}, {"arena_mem_area", "Axi0"}};
            sections_["Memory_Mode.Dedicated_Sram"] = {{"const_mem_area", "Axi1"}, {"arena_mem_area", "Axi1"}};
        }
        for (const fs::path& path : files) read(path);
    }

    /// Sets the memory mode, the timings and the limit on SRAM. Either name may be empty.
    void apply(const std::string& system_name, const std::string& mode_name, int npu, npuq::options& into) const {
        const section system = resolve("System_Config.", system_name), mode = resolve("Memory_Mode.", mode_name);
        // The memory mode gives each area a port of the NPU, and the system gives each port a kind of memory.
        const auto memory_of = [&](const std::string& area, const std::string& usual) {
            const std::string port =
                one_of(mode, area + "_mem_area", mode_name.empty() ? usual : "Axi0", {"Axi0", "Axi1"});
            return one_of(system, port == "Axi0" ? "axi0_port" : "axi1_port",
                          port == "Axi0" || !system_name.empty() ? "Sram" : "OffChipFlash",
                          {"Sram", "Dram", "OnChipFlash", "OffChipFlash"});
        };
        const std::string constants = memory_of("const", "Axi1"), arena = memory_of("arena", "Axi0");
        if (!mode_name.empty()) {
            into.memory = arena != "Sram"       ? npuq::memory_mode::dedicated_sram
                          : constants == "Sram" ? npuq::memory_mode::sram_only
                                                : npuq::memory_mode::shared_sram;
            into.sram_limit = static_cast<int>(std::min<npuq::i64>(
                number<npuq::i64>(mode, "arena_cache_size", into.sram_limit), npuq::limits::arena_bytes));
        }
        if (system_name.empty()) return;
        into.timings = {timing_of(system, "Sram", npu), timing_of(system, arena == "Sram" ? constants : arena, npu)};
    }

    /// In MHz, if the section gives one.
    std::optional<double> clock_of(const std::string& system_name) const {
        const double hertz = number(resolve("System_Config.", system_name), "core_clock", 0.0);
        return hertz > 0 ? std::optional{hertz / 1e6} : std::nullopt;
    }

  private:
    using section = std::map<std::string, std::string>;

    static npuq::memory_timing timing_of(const section& system, const std::string& memory, int npu) {
        const std::string key = boost::to_lower_copy(memory);
        npuq::memory_timing timing{.bytes_per_cycle = number(system, key + "_clock_scale", 1.0F),
                                   .burst_bytes = number(system, key + "_burst_length", 1),
                                   .latency = number(system, key + "_read_latency", 0)};
        if (!npuq::ethosu::is_u85(npu)) {
            timing.bytes_per_cycle *= static_cast<float>(npuq::ethosu::configurations[npu].bus_bytes());
            return timing;
        }
        // An Ethos-U85 can have several ports to one memory. Each has only so many reads on order, of which Vela takes
        // this share to be useful.
        constexpr float useful_share = 0.64F;
        const auto ports = static_cast<float>(std::max(number(system, key + "_ports_used", 1), 1));
        const auto on_order =
            static_cast<float>(number(system, key + "_max_reads", 0)) * static_cast<float>(timing.burst_bytes);
        timing.bytes_per_cycle *= npuq::ethosu::u85::hardware::port_bytes * ports;
        if (on_order > 0 && timing.latency > 0)
            timing.bytes_per_cycle =
                std::min(timing.bytes_per_cycle, useful_share * ports * on_order / static_cast<float>(timing.latency));
        return timing;
    }

    void read(const fs::path& path) {
        const bytes file = read_file(path, max_config_bytes);
        std::string words{reinterpret_cast<const char*>(file.data()), file.size()};
        if (words.starts_with(byte_order_mark)) words.erase(0, byte_order_mark.size());
        std::istringstream in{words};
        boost::property_tree::ptree all;
        try {
            read_ini(in, all);
        } catch (const boost::property_tree::ini_parser_error& problem) {
            throw refusal{path.string() + ", line " + std::to_string(problem.line()) + ": " + problem.message()};
        }
        for (const auto& [name, entries] : all) {
            const bool system = name.starts_with("System_Config.");
            if (!system && !name.starts_with("Memory_Mode."))
                throw refusal{path.string() + ": " + name + " is neither a System_Config nor a Memory_Mode section"};
            for (const auto& [given, value] : entries) {
                const std::string key = boost::to_lower_copy(given);
                if (system ? !is_system_key(key) : !is_mode_key(key)) throw unknown_key(path, name, given);
                sections_[name][key] = boost::trim_copy(value.data().substr(0, value.data().find_first_of(";#")));
            }
        }
    }

    static refusal unknown_key(const fs::path& path, const std::string& name, const std::string& key) {
        return refusal{path.string() + ": [" + name + "] has the unknown key " + key};
    }

    /// The keys of a section, with those that it inherits.
    section resolve(const std::string& kind, const std::string& name) const {
        section all;
        std::size_t depth = 0;
        for (std::string next = name.empty() ? "" : kind + name; !next.empty();) {
            const auto found = sections_.find(next);
            if (found == sections_.end()) throw refusal{"no file of --config has the section [" + next + "]"};
            if (++depth > sections_.size()) throw refusal{"the section [" + next + "] inherits from itself"};
            all.insert(found->second.begin(), found->second.end());
            next = found->second.contains("inherit") ? found->second.at("inherit") : "";
        }
        return all;
    }

    static std::string one_of(const section& from, const std::string& key, const std::string& otherwise,
                              const std::vector<std::string>& known) {
        std::string value = from.contains(key) ? from.at(key) : otherwise;
        if (std::ranges::count(known, value) == 0)
            throw refusal{key + " is " + value + ", and must be one of " + boost::join(known, ", ")};
        return value;
    }

    template <npuq::number T>
    static T number(const section& from, const std::string& key, T value) {
        if (from.contains(key) && !(boost::conversion::try_lexical_convert(from.at(key), value) && value >= 0))
            throw refusal{key + " is " + from.at(key) + ", and must be a " +
                          (std::integral<T> ? "whole number" : "number") + " from 0 on"};
        return value;
    }

    std::map<std::string, section> sections_;
};

}  // namespace

void apply_vela_config(arguments& args, int npu) {
    const vela_config config{args.configs};
    config.apply(args.system_config, args.memory_mode, npu, args.options);
    if (!args.clock_mhz) args.clock_mhz = config.clock_of(args.system_config);
}

}  // namespace run
