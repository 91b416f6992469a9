// A WAV file is the word RIFF, a size, the word WAVE, and then chunks in any order. A chunk is a name of four letters,
// a size, and so many bytes, with one more if the size is odd. Only the chunks "fmt " and "data" matter here.
#include "wav.hpp"

namespace {

using namespace npuq;

constexpr int file_header_bytes = 12, chunk_header_bytes = 8;

/// A recorder that writes to a pipe cannot go back to fill in the size of its data, and gives one of about 2^31 or
/// more.
constexpr u32 unknown_size = 0x7fff0000;

/// The offsets in the chunk "fmt ". An extensible format has its real tag at the start of a GUID, its subformat.
namespace field {
enum : int { tag = 0, channels = 2, rate = 4, bits = 14, plain_end = 16, subformat = 24, extensible_end = 40 };
}

namespace tag {
enum : int { pcm = 1, floating_point = 3, a_law = 6, mu_law = 7, extensible = 0xfffe };
}

text format_fault(byte_view chunk, int rate) {
    const bool extensible = chunk.size >= field::plain_end && chunk.load<u16>(field::tag) == tag::extensible;
    if (chunk.size < (extensible ? field::extensible_end : field::plain_end))
        return format("its format chunk is missing or too short");
    const int encoding = chunk.load<u16>(extensible ? field::subformat : field::tag);
    if (encoding == tag::floating_point) return format("its samples are floats, and must be 16-bit PCM");
    if (encoding == tag::a_law || encoding == tag::mu_law)
        return format("its samples are ", encoding == tag::a_law ? "A-law" : "mu-law", ", and must be 16-bit PCM");
    if (encoding != tag::pcm) return format("its samples have the format tag ", encoding, ", and must be 16-bit PCM");
    if (const int bits = chunk.load<u16>(field::bits); bits != 16)
        return format("its samples have ", bits, " bits, and must have 16");
    if (const int channels = chunk.load<u16>(field::channels); channels != 1)
        return format("it has ", channels, " channels, and must have one");
    if (const i64 given = chunk.load<u32>(field::rate); given != rate)
        return format("its sample rate is ", given, " Hz, and must be ", rate, " Hz");
    return {};
}

}  // namespace

recording read_wav(byte_view file, int rate) {
    if (file.size < file_header_bytes || !file.slice(8, 4).spells("WAVE")) return {{}, format("it is not a WAV file")};
    if (!file.slice(0, 4).spells("RIFF")) return {{}, format("it is a ", file.slice(0, 4), " file, and must be RIFF")};
    byte_view description, data;
    // Whatever follows both chunks, such as tags, need not be sound.
    for (int at = file_header_bytes;
         file.size - at >= chunk_header_bytes && (description.size == 0 || data.size == 0);) {
        const byte_view name = file.slice(at, 4);
        const u32 size = file.load<u32>(at + 4), left = static_cast<u32>(file.size - at - chunk_header_bytes);
        const bool reaches_the_end = name.spells("data") && size >= unknown_size;
        if (size > left && !reaches_the_end)
            return {{}, format("it is cut short: a chunk has ", left, " of its ", size, " bytes")};
        const byte_view body = file.slice(at + chunk_header_bytes, static_cast<int>(min(size, left)));
        if (name.spells("fmt ")) description = body;
        if (name.spells("data")) data = body;
        at += chunk_header_bytes + body.size;
        if (at < file.size) at += body.size % 2;
    }
    if (const text fault = format_fault(description, rate); !fault.empty()) return {{}, fault};
    if (data.size < 2) return {{}, format("it has no samples")};
    return {data.slice(0, data.size / 2 * 2), {}};
}
