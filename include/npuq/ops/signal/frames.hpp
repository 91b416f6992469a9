#pragma once

#include <npuq/ops/signal/operator.hpp>

// The Signal operators that cut a stream of samples into frames, and put it together again. Time runs along the last
// axis, and each index of the other axes is a stream of its own.
namespace npuq::op {

/// Multiplies each frame by the weights of the second input, shifts right, and saturates.
struct signal_window {
    static constexpr std::string_view name = "SignalWindow";
    static constexpr signature takes{.inputs = {2, 2}, .types = {element_type::int16}};
    static constexpr element_type operand_types[] = {element_type::int16, element_type::int16, element_type::int16};

    int shift = 0;

    constexpr void for_each_option(auto visit) { visit("shift", shift, signal_limits::shift); }

    static constexpr inferred infer(const a_call auto& c) {
        const auto &in = c.input().shape, &weights = c.input(1).shape;
        if (weights.rank() != 1 || in.elements() % weights[0] != 0)
            return format("the input ", in, " is no whole number of frames of the weights ", weights);
        return in;
    }
};

/// Gives a frame of `frame_size` samples for every `frame_step` new ones, and a Boolean that says whether all frames of
/// this run are valid. A frame is invalid, and zero, until enough samples have come. With `prefill`, the stream starts
/// with so many zeros that every frame is valid.
struct signal_framer {
    static constexpr std::string_view name = "SignalFramer";
    static constexpr signature takes{.types = {element_type::int16}, .outputs = {2, 2}};
    static constexpr element_type operand_types[] = {element_type::int16, element_type::int16, element_type::boolean};
    static constexpr bool has_own_state = true;

    int frame_size = 1, frame_step = 1;
    flag prefill{};

    constexpr void for_each_option(auto visit) {
        visit("frame_size", frame_size, signal_limits::length);
        visit("frame_step", frame_step, signal_limits::length);
        visit("prefill", prefill.value, signal_limits::boolean);
    }

    constexpr inferred infer(const a_call auto& c) const {
        const auto& in = c.input().shape;
        if (in.rank() == 0 || frame_step < 1 || in.back() % frame_step != 0)
            return format("the input ", in, " is no whole number of steps of ", frame_step);
        if (prefill && frame_size < frame_step)
            return format("with prefill, a frame of ", frame_size, " is too short for steps of ", frame_step);
        return list<shape>{in.with(in.rank() - 1, frame_size).inserted(in.rank() - 1, in.back() / frame_step), {}};
    }
};

/// Gives each sample `delay_length` samples later. The stream starts with zeros.
struct signal_delay {
    static constexpr std::string_view name = "SignalDelay";
    static constexpr signature takes{.types = {element_type::int16}};
    static constexpr element_type operand_types[] = {element_type::int16, element_type::int16};
    static constexpr bool has_own_state = true;

    int delay_length = 0;

    constexpr void for_each_option(auto visit) { visit("delay_length", delay_length, signal_limits::offset); }

    constexpr inferred infer(const a_call auto& c) const {
        const auto& in = c.input().shape;
        const i64 delayed = i64{in.elements() / in.from_end(1)} * delay_length;
        if (delayed > limits::tensor_bytes / 2)
            return format("it would keep ", 2 * delayed, " bytes, above the limit of ", limits::tensor_bytes);
        return in;
    }
};

/// Takes one frame of channels in each run, and gives it side by side with those before and after it, and a Boolean
/// that says whether that result is valid. It is so first when the right context has come, and then in every
/// `stacker_step` runs; otherwise it is zero. The first frame also stands for those before it.
struct signal_stacker {
    static constexpr std::string_view name = "SignalStacker";
    static constexpr signature takes{.types = {element_type::int16}, .outputs = {2, 2}};
    static constexpr element_type operand_types[] = {element_type::int16, element_type::int16, element_type::boolean};
    static constexpr bool has_own_state = true;

    int num_channels = 1, stacker_left_context = 0, stacker_right_context = 0, stacker_step = 1;

    constexpr void for_each_option(auto visit) {
        visit("num_channels", num_channels, signal_limits::length);
        visit("stacker_left_context", stacker_left_context, signal_limits::offset);
        visit("stacker_right_context", stacker_right_context, signal_limits::offset);
        visit("stacker_step", stacker_step, signal_limits::length);
    }

    constexpr inferred infer(const a_call auto& c) const {
        const int frames = stacker_left_context + 1 + stacker_right_context;
        if (stacker_step > frames)
            return format("the step ", stacker_step, " is beyond the ", frames, " stacked frames");
        const int stacked = shape{frames, num_channels}.elements();  // a product that saturates
        return if_vector(c, 0, num_channels, list<shape>{{stacked}, {}});
    }
};

/// Adds up frames that start `frame_step` samples apart, and gives the samples that no later frame reaches. The input
/// is [..., frames, frame size]. Sums of int16 saturate.
struct signal_overlap_add {
    static constexpr std::string_view name = "SignalOverlapAdd";
    static constexpr signature takes{.types = {element_type::int16, element_type::float32}};
    static constexpr element_type operand_types[] = {element_type::unknown, element_type::unknown};
    static constexpr bool has_own_state = true;

    int frame_step = 1;

    constexpr void for_each_option(auto visit) { visit("frame_step", frame_step, signal_limits::length); }

    constexpr inferred infer(const a_call auto& c) const {
        const auto& in = c.input().shape;
        if (in.rank() < 2 || in.back() < frame_step)
            return format("the input ", in, " needs to be frames of at least ", frame_step, " samples");
        return in.without(in.rank() - 1).with(in.rank() - 2, in.from_end(2) * max(frame_step, 0));
    }
};

}  // namespace npuq::op
