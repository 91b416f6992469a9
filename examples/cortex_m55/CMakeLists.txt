# cmake -G Ninja -B build --toolchain gcc.cmake && cmake --build build
# qemu-system-arm -M mps3-an547 -semihosting -nographic -kernel build/firmware
cmake_minimum_required(VERSION 3.21)
project(firmware LANGUAGES C CXX)

add_subdirectory(../.. npuq)

add_executable(firmware startup.c main.c models.cpp)
npuq_embed(firmware digits ../digit_classifier/digits.tflite)
target_link_libraries(firmware PRIVATE npuq::npuq)
target_compile_options(firmware PRIVATE -O2 -ffunction-sections -fdata-sections
                       "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti;-Wno-psabi>")
target_link_options(firmware PRIVATE -nostartfiles "-T${PROJECT_SOURCE_DIR}/an547.ld" -Wl,--gc-sections,-z,noexecstack)

# QEMU has no NPU. For a board, name the library that holds Arm's core driver, and call ethosu_init before the
# first run.
if(NPU_LIBRARY)
  target_compile_definitions(firmware PRIVATE WITH_NPU)
  target_link_libraries(firmware PRIVATE ${NPU_LIBRARY})
endif()
