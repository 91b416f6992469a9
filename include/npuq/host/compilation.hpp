#pragma once

#include <npuq/compiler/link.hpp>
#include <npuq/front/compile.hpp>
#include <npuq/front/target.hpp>
#include <npuq/host/stage_printer.hpp>
#include <npuq/readers/model_file.hpp>
#include <npuq/vela/export.hpp>

#include <boost/hana/append.hpp>

#include <memory>
#include <span>
#include <vector>

// What front/static_program.hpp does inside the C++ compiler, done while a program runs.
namespace npuq::host {

/// Names of tensors, and constants, point into `file`.
template <class Operators = builtin_operators>
graph read(std::span<const std::byte> file, violations& found) {
    if (file.size() <= limits::file_bytes) return read_model<Operators>(view_of(file), found);
    found.add({"file", format("the file has ", file.size(), " bytes, above the limit of ", limits::file_bytes)});
    return {};
}

/// The encoded chunks of a model.
class encoded_constants {
  public:
    explicit encoded_constants(const compiler::scheduled_program& model) : words_(model.program.chunks.size()) {
        const auto bits = std::make_unique<plan::bit_string>();
        for (const plan::chunk& p : model.program.chunks) {
            bits->clear();
            p.encode(model.pool.begin(), *bits);
            list<u64>& own = words_[chunks_.size()];
            own.append(std::span{bits->words, to_size(bits->count)});
            chunks_.add({p.buffer, own.begin(), bits->count, bits->pending, bits->filled});
        }
    }

    encoded_constants(const encoded_constants&) = delete;
    encoded_constants& operator=(const encoded_constants&) = delete;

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
    compiler::settings target{};
    plan::program program{};
    aligned_bytes image{0};

    /// Of a step that calls the NPU.
    std::span<const std::byte> payload_of(const plan::step& s) const {
        return image.bytes().subspan(to_size(s.operands[0].offset),
                                     to_size(s.parameters.as<plan::npu_call>().bytes[0]));
    }
};

using every_backend = compiler::every_generation::backends;

/// A driver with every back end, and what it refers to.
template <class Operators, class UserRules>
struct session {
    using operators = decltype(boost::hana::append(Operators{}, vela::interpreted_operator{}));

    compiler::settings target;
    every_backend backends;
    compiler::driver<operators, UserRules, every_backend, stage_observer> driver;

    /// `found` holds what was wrong with the graph's source, and gets the rest.
    session(graph& g, violations& found, const compiler::settings& chosen, const stage_printer& printer = {})
        : target(chosen),
          backends(compiler::make_backends<every_backend>(chosen)),
          driver{g, backends, target.options, found, {printer}} {}

    session(const session&) = delete;
    session& operator=(const session&) = delete;

    /// Encodes the constants of what the driver has scheduled, and makes the image.
    compilation link(const compiler::scheduled_program& model) {
        const encoded_constants constants{model};
        plan::program program = compiler::link(model, backends, constants.chunks(), target.options);
        if (!program.refusals.empty()) return {target, {std::move(program.refusals)}};
        aligned_bytes image{program.size.flash_bytes};
        plan::write_image(program.buffers, constants.chunks(), program.commands.begin(), program.commands.size(),
                          reinterpret_cast<u64*>(image.bytes().data()));
        return {target, std::move(program), std::move(image)};
    }
};

/// Targets that differ only in their instruction set or their NPU share one instantiation of the compiler.
template <target Target>
using session_for = session<typename Target::operators, typename Target::user_rules>;

/// `Target` gives the operators and the user's rules, and `chosen` the rest.
template <target Target = cpu>
compilation compile(graph g, const compiler::settings& chosen, violations found = {},
                    const stage_printer& printer = {}) {
    session_for<Target> s{g, found, chosen, printer};
    return s.link(front::compile(s.driver, chosen.caller_buffers));
}

}  // namespace npuq::host
