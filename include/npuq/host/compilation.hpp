#pragma once

#include <npuq/compiler/first_stage.hpp>
#include <npuq/compiler/link.hpp>
#include <npuq/front/target.hpp>
#include <npuq/readers/tflite/reader.hpp>

#include <memory>
#include <span>
#include <vector>

// What front/static_program.hpp does inside the C++ compiler, done while a program runs.
namespace npuq::host {

/// Names of tensors, and constants, point into `file`.
template <class Operators = builtin_operators>
graph read(std::span<const std::byte> file, violations& found) {
    if (file.size() <= limits::file_bytes) return tflite::reader<Operators>{view_of(file), found}.read();
    found.add({"file", format("the file has ", file.size(), " bytes, above the limit of ", limits::file_bytes)});
    return {};
}

/// The constants of a lowered model.
class rendering {
  public:
    explicit rendering(const compiler::lowered& model) : words_(model.draft.chunks.size()) {
        const auto bits = std::make_unique<plan::bit_string>();
        for (const plan::chunk& p : model.draft.chunks) {
            bits->clear();
            p.encode(model.pool.begin(), *bits);
            list<u64>& own = words_[chunks_.size()];
            own.append(std::span{bits->words, to_size(bits->count)});
            chunks_.add({p.buffer, own.begin(), bits->count, bits->pending, bits->filled});
        }
    }

    rendering(const rendering&) = delete;
    rendering& operator=(const rendering&) = delete;

    const list<plan::encoded_chunk>& chunks() const { return chunks_; }

  private:
    list<list<u64>> words_;
    list<plan::encoded_chunk> chunks_;
};

/// Zeroed bytes that start on a cache line.
class aligned_bytes {
  public:
    explicit aligned_bytes(int size = 0) : lines_(to_size(size / 64 + 1)), size_(to_size(size)) {}

    std::span<std::byte> bytes() { return {lines_.front().bytes, size_}; }
    std::span<const std::byte> bytes() const { return {lines_.front().bytes, size_}; }

  private:
    struct alignas(64) line {
        std::byte bytes[64];
    };

    std::vector<line> lines_;
    std::size_t size_;
};

/// A compiled model. If it is refused, its program has only the refusals.
struct compilation {
    compiler::settings target;
    compiler::program program;
    aligned_bytes image;

    compilation(const compiler::lowered& model, const compiler::settings& chosen) : target(chosen) {
        const rendering constants{model};
        program = compiler::link(model, constants.chunks(), target);
        if (!program.refusals.empty()) {
            program = {std::move(program.refusals)};
            return;
        }
        image = aligned_bytes{program.size.flash_bytes};
        compiler::write_image(program.buffers, constants.chunks(), program.commands.begin(), program.commands.size(),
                              reinterpret_cast<u64*>(image.bytes().data()));
    }

    /// Of a step that calls the NPU.
    std::span<const std::byte> payload_of(const plan::step& s) const {
        return image.bytes().subspan(to_size(s.operands[0].offset),
                                     to_size(s.parameters.as<plan::npu_call>().bytes[0]));
    }
};

}  // namespace npuq::host
