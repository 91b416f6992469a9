#pragma once

#include "refusal.hpp"

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace run {

namespace fs = std::filesystem;

using bytes = std::vector<std::byte>;

/// Refuses a file of more than `max_bytes`.
bytes read_file(const fs::path& path, std::size_t max_bytes);

/// A path on the command line, and the option that gave it.
struct named_path {
    std::string option;
    fs::path path;
};

/// Refuses an output that is an input or another output, by whatever path.
void expect_distinct(std::vector<named_path> taken, const std::vector<named_path>& outputs);

/// The results of one command. They are written only once all are known, so that a failure changes no file.
class result_files {
  public:
    void add(const fs::path& path, std::span<const std::byte> contents);
    void add(const fs::path& path, std::string_view words);

    /// Each file is written beside its destination first, as a draft, and then takes its place.
    void write() const;

  private:
    struct file {
        fs::path path;
        bytes contents;
    };

    fs::path draft_of(const fs::path& path) const;

    std::vector<file> files_;
};

}  // namespace run
