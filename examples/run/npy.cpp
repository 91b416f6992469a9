// NumPy's file format. This is the only source file that uses xtensor. The elements are only ever copied here, so it
// needs none of xtensor's arrays, which are slow to compile.
#include "npy.hpp"

#include <npuq/ir/graph.hpp>

#if __has_include(<xtensor/io/xnpy.hpp>)  // from 0.26 on
#include <xtensor/io/xnpy.hpp>
#else
#include <xtensor/xnpy.hpp>
#endif

#include <climits>
#include <map>
#include <sstream>

namespace run {
namespace {

/// NumPy's name for the type of an array, such as float64 for the descriptor "<f8". A descriptor gives the byte order,
/// the kind of number, and the bytes of an element.
std::string dtype_name(const std::string& descriptor) {
    const std::map<char, std::string> kinds{{'i', "int"}, {'u', "uint"}, {'f', "float"}, {'c', "complex"}};
    if (descriptor == "|b1") return "bool";
    if (!kinds.contains(descriptor.at(1))) return descriptor;
    return (descriptor[0] == '>' ? "big-endian " : "") + kinds.at(descriptor[1]) +
           std::to_string(CHAR_BIT * std::stoi(descriptor.substr(2)));
}

std::string descriptor_of(npuq::element_type type) {
    if (type == npuq::element_type::boolean) return xt::detail::build_typestring<bool>();
    return npuq::with_storage(type, []<class T>(T) { return xt::detail::build_typestring<T>(); });
}

xt::detail::npy_file load(const fs::path& path) {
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

}  // namespace

npy_array read_npy(const fs::path& path) {
    xt::detail::npy_file file = load(path);
    // The size that xtensor computes can overflow, and then it has read less than the shape promises.
    auto promised_bytes = static_cast<double>(file.m_word_size);
    for (const std::size_t extent : file.m_shape) promised_bytes *= static_cast<double>(extent);
    if (promised_bytes > static_cast<double>(file.n_bytes())) throw refusal{path.string() + " is cut short"};

    const auto* data = reinterpret_cast<const std::byte*>(file.ptr());
    return {.dtype = dtype_name(file.m_typestring),
            .element_bytes = file.m_word_size,
            .shape = file.m_shape,
            .column_major = file.m_fortran_order,
            .data = bytes(data, data + file.n_bytes())};
}

std::string to_npy(npuq::element_type type, const std::vector<std::size_t>& shape, const bytes& data) {
    std::ostringstream out;
    xt::detail::write_header(out, descriptor_of(type), /*fortran_order=*/false, shape);
    out.write(reinterpret_cast<const char*>(data.data()), std::ssize(data));
    return std::move(out).str();
}

}  // namespace run
