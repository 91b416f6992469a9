cmake_minimum_required(VERSION 3.20)
project(npuq VERSION 0.1.0 LANGUAGES CXX)

# Hana is headers alone, so the host's copy serves a cross build too. It is reached through a link in a folder of its
# own, since its parent may be /usr/include, which a cross compiler must not see.
find_path(NPUQ_BOOST_INCLUDE_DIR boost/hana.hpp HINTS ${Boost_INCLUDE_DIRS} PATHS /usr/include /usr/local/include
          NO_CMAKE_FIND_ROOT_PATH REQUIRED)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/hana/boost")
file(CREATE_LINK "${NPUQ_BOOST_INCLUDE_DIR}/boost/hana" "${PROJECT_BINARY_DIR}/hana/boost/hana" SYMBOLIC)

add_library(npuq INTERFACE)
add_library(npuq::npuq ALIAS npuq)
target_compile_features(npuq INTERFACE cxx_std_20)
target_include_directories(npuq INTERFACE "${PROJECT_SOURCE_DIR}/include")
target_include_directories(npuq SYSTEM INTERFACE "${PROJECT_BINARY_DIR}/hana")
target_compile_options(npuq INTERFACE
  $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fconstexpr-ops-limit=4000000000>
  $<$<COMPILE_LANG_AND_ID:CXX,Clang,AppleClang,ARMClang>:-fconstexpr-steps=1000000000>)

# Gives a target the source <name>.inc, which holds a file as a string literal.
function(npuq_embed target name model)
  get_filename_component(model "${model}" ABSOLUTE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.embedded")
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/tools/embed.cmake")
  add_custom_command(OUTPUT "${folder}/${name}.inc" DEPENDS "${model}" "${script}" VERBATIM
                     COMMAND "${CMAKE_COMMAND}" "-DMODEL=${model}" "-DOUTPUT=${folder}/${name}.inc" -P "${script}")
  target_sources(${target} PRIVATE "${folder}/${name}.inc")
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()
