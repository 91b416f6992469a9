// Reading files, and writing them so that a failure leaves none half written.
#include "files.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>

#include <unistd.h>

namespace run {
namespace {

/// Whether writing to a path replaces a file. Anything else, such as /dev/stdout, is written directly.
bool is_replaced(const fs::path& path) {
    return !fs::exists(path) || (fs::is_regular_file(path) && !path.string().starts_with("/dev/"));
}

/// The file that writing to a path makes. A link leads to its target, even if that does not exist yet.
fs::path destination_of(fs::path path) {
    constexpr int most_links = 40;  // as in Linux
    for (int i = 0; i < most_links && fs::is_symlink(path); ++i) path = path.parent_path() / fs::read_symlink(path);
    return fs::weakly_canonical(fs::absolute(path));
}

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

/// `shown` is the path that the user knows, for the message of a failure.
void write_to(const fs::path& path, std::span<const std::byte> contents, const fs::path& shown) {
    std::ofstream out{path, std::ios::binary};
    out.write(reinterpret_cast<const char*>(contents.data()), std::ssize(contents));
    out.close();
    if (!out) throw refusal{"cannot write " + shown.string() + ": " + std::strerror(errno)};
}

}  // namespace

bytes read_file(const fs::path& path, std::size_t max_bytes) {
    std::ifstream in{path, std::ios::binary};
    const auto too_large = [&] {
        return refusal{path.string() + " is larger than the limit of " + std::to_string(max_bytes) + " bytes"};
    };
    if (in && fs::is_regular_file(path) && fs::file_size(path) > max_bytes) throw too_large();
    constexpr std::size_t block = 1 << 16;
    bytes contents;
    while (in) {
        const std::size_t size = contents.size();
        if (size > max_bytes) throw too_large();
        contents.resize(size + block);
        in.read(reinterpret_cast<char*>(contents.data() + size), block);
        contents.resize(size + static_cast<std::size_t>(in.gcount()));
    }
    if (!in.eof()) throw refusal{"cannot read " + path.string() + ": " + std::strerror(errno)};
    return contents;
}

void expect_distinct(std::vector<named_path> taken, const std::vector<named_path>& outputs) {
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

void result_files::add(const fs::path& path, std::span<const std::byte> contents) {
    files_.push_back({path, {contents.begin(), contents.end()}});
}

void result_files::add(const fs::path& path, std::string_view words) { add(path, std::as_bytes(std::span{words})); }

void result_files::write() const {
    for (const auto& [path, contents] : files_)
        if (!is_replaced(path)) write_to(path, contents, path);
    drafts unfinished;
    for (const auto& [path, contents] : files_) {
        if (!is_replaced(path)) continue;
        unfinished.paths.emplace_back(draft_of(path));
        write_to(unfinished.paths.back(), contents, path);
    }
    for (const auto& [path, contents] : files_)
        if (is_replaced(path)) fs::rename(draft_of(path), destination_of(path));
}

fs::path result_files::draft_of(const fs::path& path) const {
    const auto index = std::ranges::find(files_, path, &file::path) - files_.begin();
    return destination_of(path).replace_filename(".npuq-" + std::to_string(getpid()) + "-" + std::to_string(index) +
                                                 ".part");
}

}  // namespace run
