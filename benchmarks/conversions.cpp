// The stand-alone kernels beside memcpy, and the OpenCL concatenation beside the device's own copy. Rates count the
// bytes read and written, so that a copy of as many bytes has 100%.
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <npuq/npuq.hpp>
#include <npuq/opencl.hpp>

#include <chrono>
#include <cstdio>
#include <cstring>
#include <memory>

using namespace npuq;

namespace {

/// The least seconds of each, in alternating rounds.
std::pair<double, double> best_times(int repeats, auto first, auto second) {
    const auto time = [&](auto run) {
        const auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < repeats; ++i) {
            run();
            asm volatile("" : : : "memory");
        }
        return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count() / repeats;
    };
    std::pair best{1e9, 1e9};
    for (int round = 0; round < 12; ++round) best = {min(best.first, time(first)), min(best.second, time(second))};
    return best;
}

void print(const char* name, std::size_t bytes, std::pair<double, double> seconds) {
    std::printf("| %s | %.1f | %.0f%% |\n", name, static_cast<double>(bytes) / seconds.first / 1e9,
                100 * seconds.second / seconds.first);
}

template <any_tensor T>
struct alignas(64) aligned : T {
    aligned() {
        for (u32 state = 1; auto& value : this->raw())
            value = static_cast<typename T::storage>(static_cast<i32>(state = state * 1664525 + 1013904223) / 1.7e7);
    }
};

template <auto Op, any_tensor Output, any_tensor... Inputs>
void on_cpu(const char* name) {
    constexpr std::size_t bytes = (sizeof(Output) + ... + sizeof(Inputs));
    using half = aligned<tensor<i8, bytes / 2>>;
    const auto from = std::make_unique<half>(), to = std::make_unique<half>();
    const auto output = std::make_unique<aligned<Output>>();
    [&](const auto&... inputs) {
        print(name, bytes, best_times(1 + (1 << 24) / bytes, [&] {
            static_cast<void>(compute<Op>(output->view(), inputs->view()...));
        }, [&] { std::memcpy(to->data(), from->data(), bytes / 2); }));
    }(std::make_unique<aligned<Inputs>>()...);
}

template <auto Op, any_tensor Output, any_tensor... Inputs>
void on_device(const char* name) {
    const cl::Context context{CL_DEVICE_TYPE_DEFAULT};
    const cl::CommandQueue queue{context};
    const auto buffer = [&]<class T>(std::type_identity<T>) {
        return cl::Buffer{context, CL_MEM_COPY_HOST_PTR, sizeof(T), std::make_unique<aligned<T>>()->data()};
    };
    const cl::Buffer output = buffer(std::type_identity<Output>{}), other = buffer(std::type_identity<Output>{});
    opencl::kernel<Op, Output(Inputs...)> launch{context};
    const auto finish = [&](cl_int status) {
        if (status != CL_SUCCESS || queue.finish() != CL_SUCCESS) std::abort();
    };
    [&](const auto&... inputs) {
        print(name, 2 * sizeof(Output), best_times(1, [&] { finish(launch(queue, output, inputs...)); }, [&] {
            finish(queue.enqueueCopyBuffer(other, output, 0, 0, sizeof(Output)));
        }));
    }(buffer(std::type_identity<Inputs>{})...);
}

using A = qint8<0.9F, -3>;
using B = qint8<1.3F, 9>;
using C = qint8<0.71F, 0>;
using channels = per_axis<i8, 1, std::array{0.8F, 1.1F, 1.7F}>;
constexpr op::quantize convert;
constexpr op::concatenation join{1};

template <int Bytes>
void kernels_on() {
    std::printf("\n| %d KB of int8 | GB/s | of a copy's rate |\n| --- | --: | --: |\n", Bytes >> 10);
    on_cpu<convert, tensor<B, Bytes>, tensor<A, Bytes>>("requantize");
    on_cpu<convert, tensor<B, Bytes / 3, 3>, tensor<channels, Bytes / 3, 3>>(
        "requantize, 3 channels of their own scales");
    on_cpu<convert, tensor<B, Bytes>, tensor<qint16<0.005F>, Bytes>>("requantize from int16");
    on_cpu<convert, tensor<A, Bytes>, tensor<float, Bytes>>("quantize");
    on_cpu<convert, tensor<channels, Bytes / 3, 3>, tensor<float, Bytes / 3, 3>>(
        "quantize, 3 channels of their own scales");
    on_cpu<op::dequantize{}, tensor<float, Bytes>, tensor<A, Bytes>>("dequantize");
    on_cpu<join, tensor<A, 2, Bytes / 2>, tensor<B, 2, Bytes / 4>, tensor<C, 2, Bytes / 4>>("concatenate, long rows");
    on_cpu<join, tensor<A, Bytes / 256, 256>, tensor<B, Bytes / 256, 128>, tensor<A, Bytes / 256, 64>,
           tensor<C, Bytes / 256, 64>>("concatenate, rows of 128, 64 and 64");
    on_cpu<join, tensor<A, Bytes / 4, 4>, tensor<B, Bytes / 4, 3>, tensor<C, Bytes / 4, 1>>(
        "concatenate, rows of 3 and 1");
}

}  // namespace

int main() {
    constexpr int large = 1 << 26;
    kernels_on<large>();
    kernels_on<1 << 16>();
    std::printf("\n| OpenCL, 64 MB | GB/s | of a copy's rate |\n| --- | --: | --: |\n");
    on_device<join, tensor<A, large / 256, 256>, tensor<B, large / 256, 128>, tensor<A, large / 256, 64>,
              tensor<C, large / 256, 64>>("concatenate, rows of 128, 64 and 64");
    on_device<convert, tensor<B, large>, tensor<A, large>>("requantize");
}
