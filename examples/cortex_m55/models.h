#pragma once

// The models as C sees them. Only models.cpp is C++, and only a change to it or to a model compiles them again.

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { digit_pixels = 64 };

/// The stored number for ink from 0 to 1.
int8_t digit_pixel(float ink);

/// Each returns NULL, or else why it failed. `image` is read where it is, and starts on a multiple of 16 bytes.
const char* read_digit(const int8_t* image, unsigned* digit);
const char* measure_ink(const int8_t* image, unsigned* percent);

#ifdef __cplusplus
}
#endif
