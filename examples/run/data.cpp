// Reading a model's inputs from files, and laying its outputs out in files.
#include "data.hpp"

#include "npy.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace run {
namespace {

constexpr std::size_t max_raw_file_bytes = std::size_t{1} << 32;

bool is_npy(const fs::path& path) { return path.extension() == ".npy"; }

void append(bytes& to, std::span<const std::byte> more) { to.insert(to.end(), more.begin(), more.end()); }

/// The elements of a column-major array, in row-major order.
bytes to_row_major(const npy_array& array) {
    bytes result(array.data.size());
    const std::size_t size = array.element_bytes;
    for (std::size_t from = 0; from < result.size() / size; ++from) {
        // The indices of an element are the digits of its position, and the two orders read them from opposite ends.
        std::size_t rest = from;
        std::size_t to = 0;
        for (const std::size_t extent : array.shape) {
            to = to * extent + rest % extent;
            rest /= extent;
        }
        std::memcpy(&result[to * size], &array.data[from * size], size);
    }
    return result;
}

bytes doubles_to_floats(const bytes& doubles) {
    const std::size_t count = doubles.size() / sizeof(double);
    bytes floats(count * sizeof(float));
    for (std::size_t i = 0; i < count; ++i) {
        double wide = 0;
        std::memcpy(&wide, &doubles[i * sizeof wide], sizeof wide);
        const auto narrow = static_cast<float>(wide);
        std::memcpy(&floats[i * sizeof narrow], &narrow, sizeof narrow);
    }
    return floats;
}

/// The values of a .npy file, which must have the tensor's type and shape. Several runs take the place of a first
/// extent of 1, or come before all. An array of float64, which is NumPy's default, serves for float32.
bytes read_array(const fs::path& path, const npuq::tensor_info& t) {
    npy_array array = read_npy(path);
    const bool narrows = array.dtype == "float64" && t.type == npuq::element_type::float32;
    const std::span<const int> each_run{t.shape.begin() + (!t.shape.empty() && t.shape[0] == 1 ? 1 : 0), t.shape.end()};
    const bool has_shape = array.shape.size() >= each_run.size() &&
                           std::ranges::equal(each_run, std::span{array.shape}.last(each_run.size()),
                                              [](int a, std::size_t b) { return std::cmp_equal(a, b); });
    if (!has_shape || (array.dtype != name_of(t.type) && !narrows)) {
        npuq::text found = npuq::format(array.dtype, '[');
        for (const char* separator = ""; const std::size_t extent : array.shape)
            found << std::exchange(separator, ", ") << extent;
        throw refusal{path.string() +
                      npuq::format(" must hold ", name_of(t.type), t.shape, ", but it holds ", found, ']').data()};
    }
    if (array.column_major) array.data = to_row_major(array);
    if (narrows) return doubles_to_floats(array.data);
    return std::move(array.data);
}

/// The count of runs takes the place of a first extent of 1. Otherwise several runs make a new first axis.
std::vector<std::size_t> shape_of_runs(const npuq::tensor_info& t, std::size_t runs) {
    std::vector<std::size_t> extents(t.shape.begin(), t.shape.end());
    if (!extents.empty() && extents[0] == 1) extents[0] = runs;
    else if (runs != 1) extents.insert(extents.begin(), runs);
    return extents;
}

}  // namespace

void expect_files(const std::vector<fs::path>& files, const io_tensors& all, const std::string& option) {
    const bool together = files.size() == 1 && !is_npy(files[0]);
    if (!together && std::ssize(files) != all.size())
        throw refusal{option + " must be given once for each of the model's " + std::to_string(all.size()) + " " +
                      option.substr(2) + "s, or once with a file of raw bytes"};
}

tensor_data read_inputs(const std::vector<fs::path>& files, const io_tensors& all) {
    expect_files(files, all, "--input");
    tensor_data inputs{std::vector<bytes>(npuq::to_size(all.size()))};
    for (std::size_t file = 0; file < files.size(); ++file) {
        const fs::path& path = files[file];
        const std::span<const npuq::plan::io_tensor> held =
            files.size() == 1 ? std::span{all.begin(), all.end()} : std::span{all.begin() + file, 1};
        const bytes data = is_npy(path) ? read_array(path, held[0].tensor) : read_file(path, max_raw_file_bytes);

        std::size_t run_bytes = 0;
        for (const npuq::plan::io_tensor& input : held) run_bytes += npuq::to_size(input.tensor.bytes());
        if (run_bytes == 0 ? !data.empty() : data.empty() || data.size() % run_bytes != 0)
            throw refusal{path.string() + " has " + std::to_string(data.size()) + " bytes, and each run takes " +
                          std::to_string(run_bytes)};
        if (run_bytes == 0) break;
        const std::size_t runs = data.size() / run_bytes;
        if (file > 0 && runs != inputs.runs)
            throw refusal{path.string() + " has another count of runs than " + files[0].string()};
        inputs.runs = runs;

        for (std::span<const std::byte> rest = data; !rest.empty();)
            for (std::size_t i = 0; i < held.size(); ++i) {
                const std::size_t size = npuq::to_size(held[i].tensor.bytes());
                append(inputs.tensors[file + i], rest.first(size));
                rest = rest.subspan(size);
            }
    }
    return inputs;
}

void add_outputs(const std::vector<fs::path>& files, const io_tensors& all, const tensor_data& outputs,
                 result_files& results) {
    if (files.size() == outputs.tensors.size()) {
        for (std::size_t i = 0; i < files.size(); ++i) {
            const npuq::tensor_info& t = all[static_cast<int>(i)].tensor;
            const bytes& data = outputs.tensors[i];
            if (is_npy(files[i])) results.add(files[i], to_npy(t.type, shape_of_runs(t, outputs.runs), data));
            else results.add(files[i], data);
        }
        return;
    }
    bytes together;
    for (std::size_t run = 0; run < outputs.runs; ++run)
        for (std::size_t i = 0; i < outputs.tensors.size(); ++i) append(together, outputs.of(i, run));
    results.add(files[0], together);
}

}  // namespace run
