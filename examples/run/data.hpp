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

// The files of inputs and outputs: one of raw bytes for all of them, or one for each, raw or NumPy's.
namespace run {

using bytes = std::vector<std::byte>;
using ports = npuq::list<npuq::plan::port>;

inline std::size_t size_of(const npuq::plan::port& p) { return static_cast<std::size_t>(p.tensor.bytes()); }

/// Calls `use` with a value of NumPy's type for a tensor.
decltype(auto) with_dtype(const npuq::tensor_info& t, auto use) {
    return t.type == npuq::element_type::boolean ? use(bool{}) : npuq::with_storage(t.type, use);
}

inline void expect_files(const std::vector<fs::path>& files, const ports& all, const std::string& option) {
    const bool together = files.size() == 1 && files[0].extension() != ".npy";
    if (!together && std::ssize(files) != all.size())
        throw refusal{"the model has " + std::to_string(all.size()) + " of them, so give " + option +
                      " once for each, or once with a file of raw bytes"};
}

/// It has the tensor's shape. Several runs take the place of a first extent of 1, or come before all.
inline bytes read_array(const fs::path& path, const npuq::tensor_info& t) {
    const bytes file = read_file(path, npuq::limits::file_bytes);
    std::istringstream in{{reinterpret_cast<const char*>(file.data()), file.size()}};
    in.exceptions(std::ios::failbit);
    const std::string wanted = std::string{npuq::say(name_of(t.type), t.shape).view()};
    return with_dtype(t, [&]<class T>(T) {
        xt::xarray<T> array;
        try {
            array = xt::load_npy<T>(in);
        } catch (const std::ios::failure&) {
            throw refusal{path.string() + " is cut short"};
        } catch (const std::exception& problem) {
            throw refusal{path.string() + " is not a NumPy array of " + wanted + ": " + problem.what()};
        }
        const auto ends_with = [&](int first) {
            return std::ssize(array.shape()) >= t.shape.rank() - first &&
                   std::equal(t.shape.begin() + first, t.shape.end(), array.shape().end() - (t.shape.rank() - first),
                              [](int a, std::size_t b) { return std::cmp_equal(a, b); });
        };
        if (!ends_with(!t.shape.empty() && t.shape[0] == 1 ? 1 : 0))
            throw refusal{path.string() + " has another shape than " + wanted};
        const auto view = std::as_bytes(std::span{array.data(), array.size()});
        return bytes{view.begin(), view.end()};
    });
}

/// For each input, its bytes for every run.
struct input_data {
    std::vector<bytes> each;
    std::size_t runs = 1;

    input_data(const std::vector<fs::path>& files, const ports& all) : each(static_cast<std::size_t>(all.size())) {
        expect_files(files, all, "--input");
        for (std::size_t file = 0; file < files.size(); ++file) {
            const std::span<const npuq::plan::port> own =
                files.size() == 1 ? std::span{all.begin(), all.end()} : std::span{all.begin() + file, 1};
            const bytes data = files[file].extension() == ".npy" ? read_array(files[file], own[0].tensor)
                                                                 : read_file(files[file], std::size_t{1} << 32);
            std::size_t run_bytes = 0;
            for (const npuq::plan::port& p : own) run_bytes += size_of(p);
            if (run_bytes == 0 ? !data.empty() : data.empty() || data.size() % run_bytes != 0)
                throw refusal{files[file].string() + " has " + std::to_string(data.size()) +
                              " bytes, and each run takes " + std::to_string(run_bytes)};
            if (run_bytes == 0) return;
            if (std::exchange(runs, data.size() / run_bytes) != data.size() / run_bytes && file > 0)
                throw refusal{files[file].string() + " has another count of runs than " + files[0].string()};
            for (auto next = data.begin(); next != data.end();)
                for (std::size_t i = file; const npuq::plan::port& p : own)
                    each[i].insert(each[i].end(), next, next + p.tensor.bytes()), next += p.tensor.bytes(), ++i;
        }
    }

    std::span<const std::byte> of(int input, std::size_t run) const {
        const bytes& all = each[static_cast<std::size_t>(input)];
        return std::span{all}.subspan(run * (all.size() / runs), all.size() / runs);
    }
};

inline void write_array(const fs::path& path, const npuq::tensor_info& t, std::size_t runs, const bytes& data) {
    std::vector<std::size_t> extents(t.shape.begin(), t.shape.end());
    if (!extents.empty() && extents[0] == 1) extents[0] = runs;
    else if (runs > 1) extents.insert(extents.begin(), runs);
    const std::string file = with_dtype(t, [&]<class T>(T) {
        auto array = xt::xarray<T>::from_shape(extents);
        std::memcpy(array.data(), data.data(), data.size());
        return xt::dump_npy(array);
    });
    write_file(path, std::as_bytes(std::span{file}));
}

/// `each` has, for each output, its bytes for every run.
inline void write_outputs(const std::vector<fs::path>& files, const ports& all, std::size_t runs,
                          const std::vector<bytes>& each) {
    if (files.size() == each.size()) {
        for (std::size_t i = 0; i < files.size(); ++i)
            files[i].extension() == ".npy" ? write_array(files[i], all[static_cast<int>(i)].tensor, runs, each[i])
                                           : write_file(files[i], each[i]);
        return;
    }
    bytes together;
    for (std::size_t run = 0; run < runs; ++run)
        for (const bytes& output : each)
            std::ranges::copy(std::span{output}.subspan(run * (output.size() / runs), output.size() / runs),
                              std::back_inserter(together));
    write_file(files[0], together);
}

}  // namespace run
