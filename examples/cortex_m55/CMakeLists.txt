# cmake -G Ninja -B build --toolchain gcc.cmake && cmake --build build
# qemu-system-arm -M mps3-an547 -semihosting -nographic -kernel build/firmware
cmake_minimum_required(VERSION 3.21)
project(firmware LANGUAGES C CXX)

add_subdirectory(../.. npuq)

# QEMU has no NPU. For a board, name the library that holds Arm's core driver, and call ethosu_init before the
# first run.
if(NPU_LIBRARY)
  set(target ethos-u55-128)
else()
  set(target cpu)
endif()

# The linker script decides where the two sections go.
npuq_add_model(digits MODEL ../digit_classifier/digits.tflite TARGET ${target} CALLER_INPUTS
               CONSTANTS_SECTION .weights ARENA_SECTION .bss.arena)
target_link_libraries(digits PRIVATE ${NPU_LIBRARY})

add_executable(firmware startup.c main.c)
target_link_libraries(firmware PRIVATE digits)
target_link_options(firmware PRIVATE -nostartfiles "-T${PROJECT_SOURCE_DIR}/an547.ld" -Wl,--gc-sections,-z,noexecstack)
