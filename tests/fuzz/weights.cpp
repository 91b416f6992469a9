// The weight decoder. What it accepts must come back from the encoder as it was.
#include "../unit/round_trip.hpp"

#include <cstdlib>

using namespace npuq;

extern "C" int LLVMFuzzerTestOneInput(const u8* data, std::size_t size) {
    list<i16> weights;
    try {
        weights = simulation::weight_decoder::decode({data, static_cast<int>(size)}, plan::chunk_weights);
    } catch (const simulation::fault&) {
        return 0;
    }
    const std::vector<int> values(weights.begin(), weights.end());
    if (!values.empty() && test::after_round_trip(values).weights != values) std::abort();
    return 0;
}
