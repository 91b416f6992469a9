#pragma once

// The modes of an operation, numbered as the registers of Ethos-U55 and U65 hold them.
namespace npuq::ethosu {

enum class pooling_mode : int { max, average, reduce_sum };
enum class elementwise_mode : int { mul, add, sub, min, max, leaky_relu, abs, clz, shr, shl };
enum class rounding_mode : int { twice, truncate, natural };
enum class upscale_mode : int { none, nearest, zeros };
enum class accumulator_format : int { int32, int40 };

/// How ADD and SUB scale their operands: both by 16-bit factors, or one by a 32-bit multiplier and a shift.
enum class operand_scaling : int { both, first, second };

}  // namespace npuq::ethosu
