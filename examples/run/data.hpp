#pragma once

#include "files.hpp"

#include <npuq/plan/draft.hpp>

#if __has_include(<xtensor/io/xnpy.hpp>)  // from 0.26 on
#include <xtensor/containers/xarray.hpp>
#include <xtensor/io/xnpy.hpp>
#else
#include <xtensor/xarray.hpp>
#include <xtensor/xnpy.hpp>
#endif

#include <map>

// The files of inputs and outputs: one of raw bytes for all of them, or one for each, raw or NumPy's.
namespace run {

using bytes = std::vector<std::byte>;
using ports = npuq::list<npuq::plan::io_tensor>;

inline std::size_t size_of(const npuq::plan::io_tensor& p) { return static_cast<std::size_t>(p.tensor.bytes()); }

/// Calls `use` with a value of NumPy's type for a tensor.
decltype(auto) with_dtype(const npuq::tensor_info& t, auto use) {
    return t.type == npuq::element_type::boolean ? use(bool{}) : npuq::with_storage(t.type, use);
}

inline void expect_files(const std::vector<fs::path>& files, const ports& all, const std::string& option) {
    const bool together = files.size() == 1 && files[0].extension() != ".npy";
    if (!together && std::ssize(files) != all.size())
        throw refusal{option + " must be given once for each of the model's " + std::to_string(all.size()) + " " +
                      option.substr(2) + "s, or once with a file of raw bytes"};
}

/// NumPy's name for the type of an array, such as float64 for the descriptor "<f8".
inline std::string dtype_name(const std::string& descriptor) {
    const std::map<char, std::string> kinds{{'i', "int"}, {'u', "uint"}, {'f', "float"}, {'c', "complex"}};
    if (descriptor == "|b1") return "bool";
    if (!kinds.contains(descriptor.at(1))) return descriptor;
    return (descriptor[0] == '>' ? "big-endian " : "") + kinds.at(descriptor[1]) +
           std::to_string(8 * std::stoi(descriptor.substr(2)));
}

/// The values of an array of `Stored` as T, in row-major order.
template <class T, class Stored>
bytes values_of(xt::detail::npy_file& file) {
    const xt::xarray<T> array = xt::cast<T>(file.cast<Stored>());
    const auto view = std::as_bytes(std::span{array.data(), array.size()});
    return {view.begin(), view.end()};
}

inline xt::detail::npy_file read_npy(const fs::path& path) {
    const bytes file = read_file(path, npuq::limits::file_bytes);
    std::istringstream in{{reinterpret_cast<const char*>(file.data()), file.size()}};
    in.exceptions(std::ios::failbit);
    try {
        return xt::detail::load_npy_file(in);
    } catch (const std::ios::failure&) {
        throw refusal{path.string() + " is cut short"};
    } catch (const std::exception& problem) {
        throw refusal{path.string() + " is not a NumPy array: " + problem.what()};
    }
}

/// It has the tensor's type and shape. Several runs take the place of a first extent of 1, or come before all. An array
/// of float64, which is NumPy's default, serves for float32.
inline bytes read_array(const fs::path& path, const npuq::tensor_info& t) {
    xt::detail::npy_file file = read_npy(path);
    const std::string dtype = dtype_name(file.m_typestring);
    const bool narrows = dtype == "float64" && t.type == npuq::element_type::float32;
    const std::span<const int> each_run{t.shape.begin() + (!t.shape.empty() && t.shape[0] == 1 ? 1 : 0), t.shape.end()};
    const bool has_shape = file.m_shape.size() >= each_run.size() &&
                           std::ranges::equal(each_run, std::span{file.m_shape}.last(each_run.size()),
                                              [](int a, std::size_t b) { return std::cmp_equal(a, b); });
    if (!has_shape || (dtype != name_of(t.type) && !narrows)) {
        npuq::text found = npuq::format(dtype, '[');
        for (const char* separator = ""; const std::size_t extent : file.m_shape)
            found << std::exchange(separator, ", ") << extent;
        throw refusal{path.string() +
                      npuq::format(" must hold ", name_of(t.type), t.shape, ", but it holds ", found, ']').data()};
    }
    if (narrows) return values_of<float, double>(file);
    return with_dtype(t, [&]<class T>(T) { return values_of<T, T>(file); });
}

/// For each input, its bytes for every run.
struct input_data {
    std::vector<bytes> each;
    std::size_t runs = 1;

    input_data(const std::vector<fs::path>& files, const ports& all) : each(static_cast<std::size_t>(all.size())) {
        expect_files(files, all, "--input");
        for (std::size_t file = 0; file < files.size(); ++file) {
            const std::span<const npuq::plan::io_tensor> own =
                files.size() == 1 ? std::span{all.begin(), all.end()} : std::span{all.begin() + file, 1};
            const bytes data = files[file].extension() == ".npy" ? read_array(files[file], own[0].tensor)
                                                                 : read_file(files[file], std::size_t{1} << 32);
            std::size_t run_bytes = 0;
            for (const npuq::plan::io_tensor& p : own) run_bytes += size_of(p);
            if (run_bytes == 0 ? !data.empty() : data.empty() || data.size() % run_bytes != 0)
                throw refusal{files[file].string() + " has " + std::to_string(data.size()) +
                              " bytes, and each run takes " + std::to_string(run_bytes)};
            if (run_bytes == 0) return;
            if (std::exchange(runs, data.size() / run_bytes) != data.size() / run_bytes && file > 0)
                throw refusal{files[file].string() + " has another count of runs than " + files[0].string()};
            for (auto next = data.begin(); next != data.end();)
                for (std::size_t i = file; const npuq::plan::io_tensor& p : own)
                    each[i].insert(each[i].end(), next, next + p.tensor.bytes()), next += p.tensor.bytes(), ++i;
        }
    }

    std::span<const std::byte> of(int input, std::size_t run) const {
        const bytes& all = each[static_cast<std::size_t>(input)];
        return std::span{all}.subspan(run * (all.size() / runs), all.size() / runs);
    }
};

inline std::string as_npy(const npuq::tensor_info& t, std::size_t runs, const bytes& data) {
    std::vector<std::size_t> extents(t.shape.begin(), t.shape.end());
    if (!extents.empty() && extents[0] == 1) extents[0] = runs;
    else if (runs > 1) extents.insert(extents.begin(), runs);
    return with_dtype(t, [&]<class T>(T) {
        auto array = xt::xarray<T>::from_shape(extents);
        std::memcpy(array.data(), data.data(), data.size());
        return xt::dump_npy(array);
    });
}

/// `each` has, for each output, its bytes for every run.
inline void write_outputs(const std::vector<fs::path>& files, const ports& all, std::size_t runs,
                          const std::vector<bytes>& each, result_files& results) {
    if (files.size() == each.size()) {
        for (std::size_t i = 0; i < files.size(); ++i)
            if (files[i].extension() == ".npy")
                results.add(files[i], as_npy(all[static_cast<int>(i)].tensor, runs, each[i]));
            else results.add(files[i], each[i]);
        return;
    }
    bytes together;
    for (std::size_t run = 0; run < runs; ++run)
        for (const bytes& output : each)
            std::ranges::copy(std::span{output}.subspan(run * (output.size() / runs), output.size() / runs),
                              std::back_inserter(together));
    results.add(files[0], together);
}

}  // namespace run
