// Prints the word that each WAV file holds:  keyword-spotter FILE...
#include "spotter.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <span>
#include <vector>

namespace {

verdict spot_keyword_in(const char* path) {
    constexpr std::size_t most_bytes = 1 << 28;  // over two hours
    std::FILE* const file = std::fopen(path, "rb");
    if (file == nullptr) return {.problem = npuq::format(std::strerror(errno))};
    std::vector<std::byte> bytes;
    for (int next = 0; bytes.size() <= most_bytes && (next = std::getc(file)) != EOF;)
        bytes.push_back(static_cast<std::byte>(next));
    const int error = std::ferror(file) != 0 ? errno : 0;
    std::fclose(file);
    if (error != 0) return {.problem = npuq::format(std::strerror(error))};
    if (bytes.size() > most_bytes) return {.problem = npuq::format("it has more than ", most_bytes, " bytes")};
    return spot_keyword(npuq::view_of(bytes));
}

}  // namespace

int main(int argc, char** argv) {
    if (argc < 2) return std::fputs("usage: keyword-spotter FILE.wav...\n", stderr), 2;
    int status = 0;
    for (const char* path : std::span{argv + 1, argv + argc}) {
        if (const verdict found = spot_keyword_in(path); found.word != nullptr) {
            std::printf("%s (%d%%)\n", found.word, found.percent);
        } else {
            std::fprintf(stderr, "%s: %s\n", path, found.problem.data());
            status = 1;
        }
    }
    return status;
}
