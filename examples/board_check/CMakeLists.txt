# Makes the library board_check, for a firmware project that adds this folder. README.md has the steps.
cmake_minimum_required(VERSION 3.21)
project(board_check LANGUAGES CXX)

if(NOT DEFINED BOARD_CHECK_NPU)
  string(TOLOWER "${ETHOSU_TARGET_NPU_CONFIG}" BOARD_CHECK_NPU)  # the setting of Arm's driver
endif()
if(NOT BOARD_CHECK_NPU MATCHES "^ethos-u(55|65|85)-([0-9]+)$")
  message(FATAL_ERROR "Set BOARD_CHECK_NPU to the board's NPU, such as ethos-u55-128")
endif()
add_library(board_check STATIC board_check.cpp)
target_compile_definitions(board_check PRIVATE BOARD_CHECK_ETHOS_U=${CMAKE_MATCH_1} BOARD_CHECK_MACS=${CMAKE_MATCH_2})

if(NOT TARGET npuq::npuq)
  add_subdirectory(../.. npuq)
endif()
target_link_libraries(board_check PRIVATE npuq::npuq)
target_include_directories(board_check PUBLIC .)
# These follow the flags of the build type, so that a Debug build fits too.
target_compile_options(board_check PRIVATE -Os -g0 -ffunction-sections -fdata-sections -fno-exceptions -fno-rtti -Wno-psabi)
