#pragma once

#include <npuq/backends/opencl/source.hpp>
#include <npuq/front/queries.hpp>

#include <CL/opencl.hpp>

#include <string>

// QUANTIZE, DEQUANTIZE and CONCATENATION on an OpenCL device, with the bytes that the CPU gives.
namespace npuq::opencl {

template <class Op>
concept has_program = requires(const Op op, const call& c) {
    { program_for(op, c) } -> std::same_as<program>;
};

template <class T>
concept device_tensor = any_tensor<T> && (is_quantized(T::info().type) || T::info().type == element_type::float32);

struct frozen_source {
    front::frozen<char> characters;
    int items;
};

template <has_program auto Op, device_tensor Output, device_tensor... Inputs>
struct source_writer {
    using check = front::stand_in_for<front::call_check<cpu, Op, Output(Inputs...)>>;

    static constexpr program write() {
        if (front::violations_in<check>.size() > 0) return {};
        graph g;
        const node n = node::of(Op, {g.tensors.add(Inputs::info())...}, {sizeof...(Inputs)});
        g.tensors.add(Output::info());
        return program_for(Op, {g, n});
    }

    static constexpr frozen_source compute() {
        const program p = write();
        return {p.source, p.items};
    }
};

template <has_program auto Op, class Signature>
class kernel;

/// An operator on tensors of these types: `kernel<op::quantize{}, Out(In)>`. Its source is written at compile time.
template <has_program auto Op, device_tensor Output, device_tensor... Inputs>
class kernel<Op, Output(Inputs...)> {
    using writer = source_writer<Op, Output, Inputs...>;
    using key = front::stand_in_for<writer>;
    using verdict = typename front::verdict<front::violations_in<typename writer::check>>::type;

    static_assert(front::computed<key>.characters.size() <= front::frozen<char>::capacity,
                  "the kernel's source would exceed 1 MiB");

    static constexpr auto characters = [] {
        std::array<char, static_cast<std::size_t>(front::computed<key>.characters.size())> exact{};
        std::copy_n(front::computed<key>.characters.data(), exact.size(), exact.begin());
        return exact;
    }();

    template <class>
    using buffer_for = const cl::Buffer&;

  public:
    /// OpenCL C 1.2, whose kernel `run` takes the output and then the inputs.
    static constexpr std::string_view source{characters.data(), characters.size()};

    /// Builds it for the devices of a context. If that fails, so does every launch.
    explicit kernel(const cl::Context& context) {
        const bool divides =
            ((Inputs::info().type == element_type::float32) && ...) && is_quantized(Output::info().type);
        cl::Program built{context, std::string{source}};
        error_ = built.build(divides ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w");
        if (error_ == CL_SUCCESS) kernel_ = cl::Kernel{built, "run", &error_};
    }

    /// Enqueues one launch, and returns OpenCL's status. The output must not overlap an input.
    [[nodiscard]] cl_int operator()(const cl::CommandQueue& queue, const cl::Buffer& output,
                                    buffer_for<Inputs>... inputs) {
        constexpr std::size_t sizes[] = {Output::info().bytes(), Inputs::info().bytes()...};
        constexpr std::size_t items = round_up(front::computed<key>.items, 256);
        cl_int error = error_;
        for (cl_uint i = 0; const cl::Buffer* buffer : {&output, &inputs...}) {
            if (error != CL_SUCCESS) return error;
            error = buffer->getInfo<CL_MEM_SIZE>() < sizes[i] ? CL_INVALID_BUFFER_SIZE : kernel_.setArg(i, *buffer);
            ++i;
        }
        return error != CL_SUCCESS ? error : queue.enqueueNDRangeKernel(kernel_, cl::NullRange, items);
    }

  private:
    cl::Kernel kernel_;
    cl_int error_ = CL_SUCCESS;
};

}  // namespace npuq::opencl
