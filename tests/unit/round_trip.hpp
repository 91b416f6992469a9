#pragma once

#include <npuq/backends/ethosu/weight_compressor.hpp>
#include <npuq/simulator/weight_decoder.hpp>

#include <memory>
#include <vector>

namespace test {

struct decoded {
    std::vector<int> weights;
    int bits = 0;  ///< of their stream
};

/// Compresses weights, and decodes them again.
inline decoded after_round_trip(const std::vector<int>& weights, int window = 64) {
    using namespace npuq;
    const auto sequence = std::make_unique<ethosu::weight_sequence>();
    for (const int w : weights) sequence->values[sequence->count++] = static_cast<u16>(w < 0 ? 1 - 2 * w : 2 * w);
    const auto bits = std::make_unique<plan::bit_string>();
    ethosu::weight_compressor{*sequence, window, *bits}.run();
    const int size = 64 * bits->count + bits->filled;
    bits->put(~u64{0}, 64);
    bits->put(~u64{0}, 64);
    const list<i16> again =
        simulation::weight_decoder::decode({reinterpret_cast<const u8*>(bits->words), 8 * bits->count}, 1 << 20);
    return {{again.begin(), again.end()}, size};
}

}  // namespace test
