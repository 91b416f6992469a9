#pragma once

#include <npuq/base/bytes.hpp>
#include <npuq/base/text.hpp>

/// The samples of a WAV file, or why it has none that the models can take.
struct recording {
    npuq::byte_view samples;  ///< little-endian int16
    npuq::text problem;
};

/// Accepts 16-bit PCM with one channel and `rate` samples in a second. The result points into `file`.
recording read_wav(npuq::byte_view file, int rate);
