#pragma once

#include <algorithm>
#include <cerrno>
#include <csignal>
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

/// Whether writing to a path replaces a file. Anything else, such as /dev/stdout, is written directly.
inline bool is_replaced(const fs::path& path) {
    return !fs::exists(path) || (fs::is_regular_file(path) && !path.string().starts_with("/dev/"));
}

/// The file that writing to a path makes. A link leads to its target, even if that does not exist yet.
inline fs::path destination_of(fs::path path) {
    constexpr int most_links = 40;  // as in Linux
    for (int i = 0; i < most_links && fs::is_symlink(path); ++i) path = path.parent_path() / fs::read_symlink(path);
    return fs::weakly_canonical(fs::absolute(path));
}

/// A path on the command line, and the option that gave it.
struct named_path {
    std::string option;
    fs::path path;
};

/// Refuses an output that is an input or another output, by whatever path.
inline void expect_distinct(std::vector<named_path> taken, const std::vector<named_path>& outputs) {
    for (const named_path& output : outputs) {
        if (fs::exists(output.path) && !fs::is_regular_file(output.path)) continue;
        for (const named_path& other : taken) {
            std::error_code missing;
            if (fs::equivalent(output.path, other.path, missing) ||
                (!fs::exists(other.path) && destination_of(output.path) == destination_of(other.path)))
                throw refusal{output.option + " must name a file of its own, but " + output.path.string() +
                              " is the same file as " + other.option + " " + other.path.string()};
        }
        taken.push_back(output);
    }
}

/// The results of one command. They are written only once all are known, so that a failure changes no file.
class result_files {
  public:
    void add(const fs::path& path, std::span<const std::byte> bytes) {
        files_.push_back({path, {bytes.begin(), bytes.end()}});
    }
    void add(const fs::path& path, std::string_view words) { add(path, std::as_bytes(std::span{words})); }

    /// Each file is written beside its destination first, and then takes its place.
    void write() const {
        for (const auto& [path, bytes] : files_)
            if (!is_replaced(path)) write_to(path, bytes, path);
        drafts unfinished;
        for (const auto& [path, bytes] : files_) {
            if (!is_replaced(path)) continue;
            unfinished.paths.emplace_back(draft_of(path));
            write_to(unfinished.paths.back(), bytes, path);
        }
        for (const auto& [path, bytes] : files_)
            if (is_replaced(path)) fs::rename(draft_of(path), destination_of(path));
    }

  private:
    struct file {
        fs::path path;
        std::vector<std::byte> bytes;
    };

    /// Removes the drafts that are left at the end. Signals wait until then, so that none can leave a draft behind.
    struct drafts {
        std::vector<fs::path> paths;
        sigset_t blocked_before{};

        drafts() {
            sigset_t all;
            sigfillset(&all);
            sigprocmask(SIG_BLOCK, &all, &blocked_before);
        }
        ~drafts() {
            std::error_code already_gone;
            for (const fs::path& path : paths) fs::remove(path, already_gone);
            sigprocmask(SIG_SETMASK, &blocked_before, nullptr);
        }
    };

    fs::path draft_of(const fs::path& path) const {
        const auto index = std::ranges::find(files_, path, &file::path) - files_.begin();
        return destination_of(path).replace_filename(".npuq-" + std::to_string(getpid()) + "-" + std::to_string(index) +
                                                     ".part");
    }

    static void write_to(const fs::path& path, std::span<const std::byte> bytes, const fs::path& shown) {
        std::ofstream out{path, std::ios::binary};
        out.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
        out.close();
        if (!out) throw refusal{"cannot write " + shown.string() + ": " + std::strerror(errno)};
    }

    std::vector<file> files_;
};

}  // namespace run
