#pragma once

#include <npuq/base/bytes.hpp>
#include <npuq/base/text.hpp>

/// What a recording holds, or why that is not known.
struct verdict {
    const char* word = nullptr;  ///< yes, no, unknown or silence; or null if there is a problem
    int percent = 0;             ///< the classifier's confidence
    npuq::text problem{};
};

/// Finds the clearest word in the bytes of a WAV file.
verdict spot_keyword(npuq::byte_view file);
