#include "board.h"
#include "models.h"

#include <stddef.h>

/// 8x8 pixels of ink, from 0 to 16.
static const uint8_t sample[digit_pixels] = {
#include "../digit_classifier/sample.inc"
};

/// Where a camera would write. The NPU must reach it.
__attribute__((section(".bss.arena"), aligned(32))) static int8_t image[digit_pixels];

int main(void) {
    for (int i = 0; i < digit_pixels; ++i) image[i] = digit_pixel((float)sample[i] / 16);
    unsigned digit = 0, percent = 0;
    const char* failure = read_digit(image, &digit);
    if (failure == NULL) failure = measure_ink(image, &percent);
    if (failure != NULL) {
        board_print(failure);
        return 1;
    }
    board_print("prediction: ");
    board_print_number(digit);
    board_print("\nink: ");
    board_print_number(percent);
    board_print("%\n");
    return 0;
}
