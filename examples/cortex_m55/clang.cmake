# Debian's Clang has no C or C++ library for bare metal, so it borrows GCC's, and GCC links.
include("${CMAKE_CURRENT_LIST_DIR}/gcc.cmake")
set(CMAKE_CXX_LINK_EXECUTABLE "arm-none-eabi-g++ ${CMAKE_C_FLAGS_INIT} <LINK_FLAGS> <OBJECTS> -o <TARGET> <LINK_LIBRARIES>")
execute_process(COMMAND arm-none-eabi-g++ ${core} -xc++ -E -Wp,-v /dev/null ERROR_VARIABLE search OUTPUT_QUIET)
string(REGEX MATCHALL "/[^\n\" ]*arm-none-eabi/include[^\n\" ]*\n" folders "${search}")
list(TRANSFORM folders STRIP)

foreach(language C CXX)
  set(CMAKE_${language}_COMPILER_TARGET arm-none-eabi)
  set(CMAKE_${language}_STANDARD_INCLUDE_DIRECTORIES ${folders})
  string(APPEND CMAKE_${language}_FLAGS_INIT " -fshort-enums")
endforeach()
set(CMAKE_C_COMPILER clang-19)
set(CMAKE_CXX_COMPILER clang++-19)
