// From sound to a word, with two models and no other library. The front end is made of Signal operators, and turns 30
// ms of sound into 40 features. The classifier takes those of one second. docs/sound.md says where the models come
// from.
#include "spotter.hpp"

#include "wav.hpp"

#include <npuq/npuq.hpp>

#include <algorithm>
#include <array>

namespace {

constexpr unsigned char front_end_file[] =
#include "front_end.inc"
    ;
constexpr unsigned char classifier_file[] =
#include "classifier.inc"
    ;

using FrontEnd = npuq::model<front_end_file, npuq::cpu>;
using Classifier = npuq::model<classifier_file, npuq::cpu>;
npuq::arena<FrontEnd, Classifier> arena;

constexpr int sample_rate = 16000;
constexpr int frame_bytes = 2 * sample_rate * 30 / 1000, step_bytes = 2 * sample_rate * 20 / 1000;
constexpr int channels = 40, frames_in_view = 49;
constexpr int frames_between_looks = 5;

constexpr const char* words[] = {"silence", "unknown", "yes", "no"};
constexpr std::size_t first_keyword = 2;

/// A keyword counts for more than other speech, and that for more than silence, however sure the classifier is of
/// those.
bool is_clearer(npuq::ranked a, npuq::ranked b) {
    return std::pair{std::min(a.index, first_keyword), a.value} > std::pair{std::min(b.index, first_keyword), b.value};
}

}  // namespace

verdict spot_keyword(npuq::byte_view file) {
    const recording sound = read_wav(file, sample_rate);
    if (!sound.problem.empty()) return {.problem = sound.problem};

    // The front end's estimate of the noise is its state, so each recording gets a fresh model.
    FrontEnd front_end{arena};
    Classifier classifier{arena};
    std::array<npuq::i8, frames_in_view * channels> features{};
    static_assert(decltype(front_end.input<0>())::size == frame_bytes / 2);
    static_assert(decltype(front_end.output<0>())::size == channels);
    static_assert(decltype(classifier.input<0>())::size == features.size());
    static_assert(decltype(classifier.output<0>())::size == std::size(words));

    npuq::ranked best;
    const int frames = std::max((sound.samples.size - frame_bytes) / step_bytes + 1, frames_in_view);
    for (int frame = 0; frame < frames; ++frame) {
        // A recording of less than a second goes on with silence.
        const std::span<std::byte> samples = front_end.input<0>().bytes();
        for (int at = frame * step_bytes; std::byte & sample : samples)
            sample = at < sound.samples.size ? std::byte{sound.samples.data[at++]} : std::byte{};
        if (const npuq::status ran = front_end.run(); !ran) return {.problem = npuq::format(ran.message())};
        std::ranges::copy(front_end.output<0>().raw(), std::shift_left(features.begin(), features.end(), channels));

        // The last look is at the end of the recording.
        if (frame + 1 < frames_in_view || (frames - 1 - frame) % frames_between_looks != 0) continue;
        std::ranges::copy(features, classifier.input<0>().raw().begin());
        if (const npuq::status ran = classifier.run(); !ran) return {.problem = npuq::format(ran.message())};
        if (const npuq::ranked heard = npuq::top_k<1>(classifier.output<0>())[0]; is_clearer(heard, best)) best = heard;
    }
    return {.word = words[best.index], .percent = static_cast<int>(100 * best.value)};
}
