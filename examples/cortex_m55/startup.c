// Start-up code for the Cortex-M55 of Arm's MPS3 AN547 image, which QEMU has as mps3-an547.
#include "board.h"

#include <stdint.h>

extern uint32_t stack_top[], data_start[], data_end[], data_image[], bss_start[], bss_end[];
int main(void);

/// Asks the debugger, or QEMU, for a service.
static void semihost(uint32_t operation, uintptr_t argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void board_print(const char* text) { semihost(0x04, (uintptr_t)text); }

void board_print_number(unsigned value) {
    char digits[11] = {0}, *first = digits + 10;
    do *--first = (char)('0' + value % 10);
    while ((value /= 10) != 0);
    board_print(first);
}

static _Noreturn void stop(int status) {
    for (;;) semihost(0x18, status == 0 ? 0x20026 : 0x20023);
}

static void fault(void) {
    board_print("fault\n");
    stop(1);
}

// Static constructors are not run, since npuq has none.
void reset(void) {
    *(volatile uint32_t*)0xe000ed88 |= 0xfU << 20;  // access to the floating-point and vector unit
    __asm__ volatile("dsb\n isb" ::: "memory");
    const uint32_t* from = data_image;
    for (volatile uint32_t* to = data_start; to < data_end; ++to) *to = *from++;
    for (volatile uint32_t* to = bss_start; to < bss_end; ++to) *to = 0;
    stop(main());
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t* stack;
    void (*handlers[6])(void);
} vectors = {stack_top, {reset, fault, fault, fault, fault, fault}};
