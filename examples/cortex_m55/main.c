#include "board.h"
#include "digits.h"

/// 8x8 pixels of ink, from 0 to 16.
static const uint8_t sample[DIGITS_INPUT_0_ELEMENTS] = {
#include "../digit_classifier/sample.inc"
};

/// Where a camera would write. The NPU must reach it.
__attribute__((section(".bss.arena"), aligned(32))) static int8_t image[DIGITS_INPUT_0_ELEMENTS];

int main(void) {
    // The model takes ink from 0 to 1.
    for (int i = 0; i < DIGITS_INPUT_0_ELEMENTS; ++i)
        image[i] = (int8_t)((int)(sample[i] * (1 / (16 * DIGITS_INPUT_0_SCALE)) + 0.5f) + DIGITS_INPUT_0_ZERO_POINT);

    const void* const inputs[] = {image};
    const char* failure = digits_run_on(inputs);
    if (failure != NULL) {
        board_print(failure);
        return 1;
    }

    const int8_t* scores = digits_output(0).data;
    unsigned best = 0;
    for (unsigned digit = 1; digit < DIGITS_OUTPUT_0_ELEMENTS; ++digit)
        if (scores[digit] > scores[best]) best = digit;
    board_print("prediction: ");
    board_print_number(best);
    board_print("\n");
    return 0;
}
