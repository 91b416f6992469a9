#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/// Runs every check on the NPU and on the CPU, and returns the number that failed. Call `ethosu_init` first.
///
/// `print` writes some text, which need not be a whole line. `milliseconds` reads a clock, so that a job which hangs
/// fails after a second and a fault names its cause. It may be NULL.
int board_check(void (*print)(const char* text), unsigned (*milliseconds)(void));

#ifdef __cplusplus
}
#endif
