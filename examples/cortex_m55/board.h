#pragma once

#ifdef __cplusplus
extern "C" {
#endif

void board_print(const char* text);
void board_print_number(unsigned value);

#ifdef __cplusplus
}
#endif
