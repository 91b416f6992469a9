#pragma once

#include <cerrno>
#include <cstddef>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <unistd.h>

namespace run {

namespace fs = std::filesystem;

/// A model or data that the program refuses: exit status 1.
struct refusal : std::runtime_error {
    using runtime_error::runtime_error;
};

inline std::vector<std::byte> read_file(const fs::path& path, std::size_t most) {
    std::ifstream in{path, std::ios::binary};
    const auto too_large = [&] {
        return refusal{path.string() + " is larger than the limit of " + std::to_string(most) + " bytes"};
    };
    if (in && fs::is_regular_file(path) && fs::file_size(path) > most) throw too_large();
    constexpr std::size_t block = 1 << 16;
    std::vector<std::byte> bytes;
    while (in) {
        const std::size_t size = bytes.size();
        if (size > most) throw too_large();
        bytes.resize(size + block);
        in.read(reinterpret_cast<char*>(bytes.data() + size), block);
        bytes.resize(size + static_cast<std::size_t>(in.gcount()));
    }
    if (!in.eof()) throw refusal{"cannot read " + path.string() + ": " + std::strerror(errno)};
    return bytes;
}

/// A file is either replaced whole or left as it was. Anything else, such as /dev/stdout, is written directly.
inline void write_file(const fs::path& path, std::span<const std::byte> bytes) {
    const bool replaces = !fs::exists(path) || (fs::is_regular_file(path) && !path.string().starts_with("/dev/"));
    const fs::path target = replaces ? fs::weakly_canonical(path) : path;
    const fs::path draft = replaces ? fs::path{target.string() + ".part" + std::to_string(getpid())} : path;
    std::ofstream out{draft, std::ios::binary};
    out.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    out.close();
    if (!out) {
        const std::string cause = std::strerror(errno);
        if (replaces) fs::remove(draft);
        throw refusal{"cannot write " + path.string() + ": " + cause};
    }
    if (replaces) fs::rename(draft, target);
}

}  // namespace run
