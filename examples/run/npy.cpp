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
#include <cmath>
#include <map>
#include <sstream>

namespace run {
namespace {

constexpr std::size_t most_header_bytes = 10'000;  // as in NumPy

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

/// Leaves `in` at the data. xtensor's load_npy_file would allocate whatever sizes the file names.
npy_array read_header(std::istream& in) {
    unsigned char major = 0, minor = 0;
    xt::detail::read_magic(in, &major, &minor);
    in.ignore(major == 1 ? 2 : 4);  // the size of the header, which is one line
    std::string header, descriptor;
    if (std::getline(in, header).eof()) in.setstate(std::ios::failbit);
    if (header.size() > most_header_bytes) throw std::runtime_error{"its header is too long"};
    std::erase(header, ' ');
    // xtensor would look at the last letter of an empty header or shape.
    if (header.find("'shape':(") == std::string::npos) throw std::runtime_error{"its header has no shape"};
    npy_array array;
    xt::detail::parse_header(header + '\n', descriptor, &array.column_major, array.shape);
    array.dtype = dtype_name(descriptor);
    array.element_bytes = std::stoul(descriptor.substr(2));
    return array;
}

}  // namespace

npy_array read_npy(const fs::path& path) {
    const bytes file = read_file(path, npuq::limits::file_bytes);
    std::istringstream in{{reinterpret_cast<const char*>(file.data()), file.size()}};
    in.exceptions(std::ios::failbit);
    npy_array array;
    try {
        array = read_header(in);
    } catch (const std::ios::failure&) {
        throw refusal{path.string() + " is cut short"};
    } catch (const std::exception& problem) {
        throw refusal{path.string() + " is not a NumPy array: " + problem.what()};
    }
    const auto data = file.begin() + in.tellg();
    auto promised_bytes = static_cast<double>(array.element_bytes);  // an integer could overflow
    for (const std::size_t extent : array.shape) promised_bytes *= static_cast<double>(extent);
    if (std::isnan(promised_bytes) || promised_bytes > static_cast<double>(file.end() - data))
        throw refusal{path.string() + " is cut short"};
    array.data.assign(data, data + static_cast<std::ptrdiff_t>(promised_bytes));
    return array;
}

std::string to_npy(npuq::element_type type, const std::vector<std::size_t>& shape, const bytes& data) {
    std::ostringstream out;
    xt::detail::write_header(out, descriptor_of(type), /*fortran_order=*/false, shape);
    out.write(reinterpret_cast<const char*>(data.data()), std::ssize(data));
    return std::move(out).str();
}

}  // namespace run
