// Runs the files of cases.inc through loading.cpp, and prints how many bytes of stack that took.
#include "board.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

const void* infer(const void* file, size_t file_bytes, const void* input);

// The board has no NPU.
void* ethosu_reserve_driver(void) { return NULL; }
void ethosu_release_driver(void) { __builtin_trap(); }
int ethosu_invoke_v3(void) { __builtin_trap(); }

static unsigned cases, failures;

static void check(const void* output, const void* wanted, size_t bytes) {
    if (output == NULL || memcmp(output, wanted, bytes) != 0) {
        board_print_number(cases);
        board_print(output == NULL ? " failed\n" : " differs\n");
        ++failures;
    }
    ++cases;
}

#include "cases.inc"

int main(void) {
    enum { watched_words = 8192, mark = 0x5a5a5a5a };
    volatile uint32_t* top;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (int i = 1; i <= watched_words; ++i) top[-i] = mark;
    run_cases();
    int depth = watched_words;
    while (top[-depth] == mark) --depth;
    board_print_number(4 * (unsigned)depth);
    return failures != 0;
}
