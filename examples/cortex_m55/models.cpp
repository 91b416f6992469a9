#include "models.h"

#include <npuq/npuq.hpp>

#ifdef WITH_NPU
#include <npuq/core_driver.hpp>
#endif

namespace {

#ifdef WITH_NPU
using Target = npuq::ethos_u55<128>;
#else
using Target = npuq::cpu;
#endif

constexpr unsigned char digits_file[] =
#include "digits.inc"
    ;
using Digits = npuq::model<digits_file, Target, {.caller_inputs = true}>;
using Image = Digits::input_tensor<0>;
static_assert(Image::size == digit_pixels);

constexpr npuq::network mean_ink{npuq::layer<npuq::op::average_pool_2d{{8, 8}}>(npuq::input<Image>)};
using Ink = npuq::model<mean_ink, Target, {.caller_inputs = true}>;

// The linker script decides where these go.
[[gnu::section(".weights")]] constexpr npuq::constants<Digits> weights;
[[gnu::section(".bss.arena")]] npuq::arena<Digits, Ink> arena;

#ifdef WITH_NPU
constinit npuq::core_driver<Target> npu;  // The board's start-up code calls ethosu_init.
constinit Digits digits{arena, npu, weights};
constinit Ink ink{arena, npu};
#else
constinit Digits digits{arena, weights};
constinit Ink ink{arena};
#endif

}  // namespace

int8_t digit_pixel(float ink) { return npuq::quantize<Image::element>(ink).raw; }

const char* read_digit(const int8_t* image, unsigned* digit) {
    if (const npuq::status result = digits.run(Digits::input_view<0>{image}); !result) return result.message();
    *digit = static_cast<unsigned>(npuq::top_k<1>(digits.output<0>())[0].index);
    return nullptr;
}

const char* measure_ink(const int8_t* image, unsigned* percent) {
    if (const npuq::status result = ink.run(Ink::input_view<0>{image}); !result) return result.message();
    *percent = static_cast<unsigned>(100 * npuq::dequantize(ink.output<0>()[0]));
    return nullptr;
}
