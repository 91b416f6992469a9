#pragma once

#include "../kernels/backend.hpp"

#include <npuq/ops/validate.hpp>

#include <doctest/doctest.h>

#include <cstring>
#include <deque>
#include <random>
#include <string>
#include <vector>

namespace test {

using namespace npuq;
using enum element_type;
using names = std::vector<std::string>;

inline constexpr int no_npu = compiler::settings::no_npu, u55_128 = 2, ethos_u85_256 = ethosu::first_u85 + 1;

/// An element type with its scaling; scale 0 leaves the scaling out.
struct kind {
    element_type type = unknown;
    float scale = 0;
    int zero_point = 0;
};

/// Builds a graph. Tensors are their indices, and the last result is the output unless others are named.
class net {
  public:
    int tensor(kind k, const shape& extents = {});
    int input(kind k, const shape& extents);

    /// Seeded random values, from `low` to `high`.
    int random(kind k, const shape& extents, i64 low, i64 high);
    int weights(const shape& extents) { return random({int8, 0.01F}, extents, -127, 127); }

    template <class T = int>
    int constant(kind k, const shape& extents, const std::vector<T>& values) {
        const int index = tensor(k, extents);
        std::vector<u8>& stored = storage_.emplace_back(values.size() * static_cast<std::size_t>(bytes_of(k.type)));
        with_storage(k.type, [&]<class S>(S) {
            const std::vector<S> converted(values.begin(), values.end());
            std::memcpy(stored.data(), converted.data(), stored.size());
        });
        g.tensors[index].is_constant = true;
        g.tensors[index].data.bytes = {stored.data(), static_cast<int>(stored.size())};
        return index;
    }

    /// Gives a tensor one scale, and perhaps one zero point, for each index along an axis.
    int per_axis(int index, int axis, const std::vector<float>& scales, const std::vector<i64>& zero_points = {});

    template <class Op>
    int apply(const Op& op, const list<int>& inputs, kind result = {}) {
        return apply_into(op, inputs, {tensor(result)})[0];
    }

    template <class Op>
    list<int> apply_into(const Op& op, const list<int>& inputs, const list<int>& outputs) {
        g.nodes.add(node::of(op, inputs, outputs, g.nodes.size()));
        return g.outputs = outputs;
    }

    /// Seeded random bytes for some runs.
    bytes some_inputs(int runs = 2) const;

    graph g;

  private:
    template <class T>
    byte_view keep(const std::vector<T>& values);

    std::deque<std::vector<u8>> storage_;
};

template <class T>
bytes bytes_from(const std::vector<T>& values) {
    const auto view = std::as_bytes(std::span{values});
    return {view.begin(), view.end()};
}

template <class T>
std::vector<T> values_in(const bytes& raw) {
    std::vector<T> values(raw.size() / sizeof(T));
    std::memcpy(values.data(), raw.data(), raw.size());
    return values;
}

/// With the portable kernels, and on the simulator if `npu` is one.
outcome run(const net& model, int npu = no_npu, const options& chosen = {}, const bytes& inputs = {});

/// Requires that every instruction set of this machine and every NPU configuration give the same outputs, and returns
/// them. Without `inputs`, it takes random ones.
bytes run_everywhere(const net& model, bytes inputs = {}, const options& chosen = {});

/// The names of the rules that a model breaks.
names broken(const net& model, int npu = u55_128, const options& chosen = {});

/// The refusal of a model, as users read it.
std::string refusal(const net& model, int npu = u55_128, const options& chosen = {});

}  // namespace test

template <class T>
struct doctest::StringMaker<std::vector<T>> {
    static String convert(const std::vector<T>& values) {
        String words = "{";
        for (std::size_t i = 0; i < std::min<std::size_t>(values.size(), 40); ++i) {
            if constexpr (std::same_as<T, std::string>) words += values[i].c_str();
            else words += toString(static_cast<double>(values[i]));
            words += " ";
        }
        return words + "}";
    }
};
