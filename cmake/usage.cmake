# What a project that uses npuq needs, whether it adds the sources or finds them installed.

# Gives `library` its language, its limits and Hana. Hana is headers alone, so the host's copy serves a cross build too.
# It is reached through a link in a folder of its own, since its parent may be /usr/include, which a cross compiler must
# not see.
function(npuq_complete library)
  find_path(NPUQ_BOOST_INCLUDE_DIR boost/hana.hpp HINTS ${Boost_INCLUDE_DIRS} ${BOOST_ROOT} ENV BOOST_ROOT
            PATHS /usr/include /usr/local/include /opt/homebrew/include PATH_SUFFIXES include NO_CMAKE_FIND_ROOT_PATH)
  if(NOT EXISTS "${NPUQ_BOOST_INCLUDE_DIR}/boost/hana")
    message(FATAL_ERROR "npuq needs Boost.Hana: install it, or set NPUQ_BOOST_INCLUDE_DIR to the folder that holds boost/")
  endif()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/npuq-hana")
  file(MAKE_DIRECTORY "${folder}/boost")
  file(CREATE_LINK "${NPUQ_BOOST_INCLUDE_DIR}/boost/hana" "${folder}/boost/hana" SYMBOLIC RESULT linked)
  if(NOT linked EQUAL 0)  # Windows allows links only to some users
    file(COPY "${NPUQ_BOOST_INCLUDE_DIR}/boost/hana" DESTINATION "${folder}/boost")
  endif()
  target_include_directories(${library} SYSTEM INTERFACE "${folder}")
  target_compile_features(${library} INTERFACE cxx_std_20)
  target_compile_options(${library} INTERFACE
    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fconstexpr-ops-limit=4000000000>
    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-ftoplevel-reorder>
    $<$<COMPILE_LANG_AND_ID:CXX,Clang,AppleClang,ARMClang>:-fconstexpr-steps=1000000000>)
endfunction()

# Gives a target the source <name>.inc, which holds a file as a string literal.
function(npuq_embed target name model)
  get_filename_component(model "${model}" ABSOLUTE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.embedded")
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed.cmake")
  add_custom_command(OUTPUT "${folder}/${name}.inc" DEPENDS "${model}" "${script}" VERBATIM
                     COMMAND "${CMAKE_COMMAND}" "-DMODEL=${model}" "-DOUTPUT=${folder}/${name}.inc" -P "${script}")
  target_sources(${target} PRIVATE "${folder}/${name}.inc")
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()

include("${CMAKE_CURRENT_LIST_DIR}/add_model.cmake")
