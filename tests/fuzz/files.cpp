// The files that come with a model: NumPy's arrays, scales in JSON, Vela's configuration, and WAV recordings.
// The first byte chooses the reader, and the rest is the file. Each reader must take it or refuse it.
#include "../../examples/keyword_spotter/wav.hpp"
#include "../../examples/run/npy.hpp"
#include "../../examples/run/scales.hpp"
#include "../../examples/run/vela_config.hpp"

#include <npuq/backends/ethosu/npus.hpp>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>

#include <sys/mman.h>
#include <unistd.h>

using namespace npuq;

namespace {

enum reader : int { array, scales, configuration, sound, reader_count };

std::filesystem::path file_with(std::span<const u8> contents) {
    static const int file = memfd_create("contents", 0);
    if (ftruncate(file, 0) != 0 || pwrite(file, contents.data(), contents.size(), 0) < 0) std::abort();
    return "/proc/self/fd/" + std::to_string(file);
}

void check_array(const std::filesystem::path& path) {
    const run::npy_array read = run::read_npy(path);
    if (read.data.size() != std::reduce(read.shape.begin(), read.shape.end(), read.element_bytes, std::multiplies{}))
        std::abort();
}

void check_scales(const std::filesystem::path& path) {
    graph g;
    g.inputs = g.outputs = {g.tensors.add({})};
    g.tensors[0].type = element_type::int8;
    options chosen;
    run::read_scales(path, g, chosen);
    if (chosen.input_scales.size() != 1 || chosen.output_scales.size() != 1) std::abort();
}

void check_configuration(const std::filesystem::path& path, int npu) {
    run::arguments args;
    args.configs = {path}, args.system_config = "Board", args.memory_mode = "Mode";
    run::apply_vela_config(args, npu);
    if (args.options.sram_limit < 0) std::abort();
}

void check_sound(std::span<const u8> file) {
    const recording read = read_wav(view_of(std::as_bytes(file)), 16000);
    const std::vector<u8> touched(read.samples.data, read.samples.data + read.samples.size);
    if (touched.empty() == read.problem.empty() || touched.size() % 2 != 0) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, std::size_t size) {
    if (size == 0) return 0;
    const std::span file{data + 1, size - 1};
    const int npu = data[0] / reader_count % (ethosu::first_u85 + 1);
    try {
        switch (data[0] % reader_count) {
        case array: check_array(file_with(file)); break;
        case scales: check_scales(file_with(file)); break;
        case configuration: check_configuration(file_with(file), npu); break;
        default: check_sound(file);
        }
    } catch (const run::refusal&) {
        return 0;
    }
    return 0;
}
