# npuq_add_model(<name> MODEL <file> TARGET <target> [<option>...]) makes the static library <name>, with the headers
# <name>.h and <name>.hpp. The C++ compiler reads the options: see include/npuq/library/words.hpp.
#
# It is a macro because a function cannot enable a language, and a C project has no other need of C++.
macro(npuq_add_model)
  if(NOT CMAKE_CXX_COMPILER_LOADED)
    enable_language(CXX)
  endif()
  _npuq_add_model(${ARGV})
endmacro()

function(_npuq_add_model name)
  set(words ${ARGN})
  _npuq_require_identifier(model "${name}")
  _npuq_value_of(MODEL model)
  if(model STREQUAL "")
    message(FATAL_ERROR "npuq_add_model(${name}) needs MODEL and a file")
  endif()
  list(REMOVE_AT words ${key_at} ${value_at})
  _npuq_value_of(ARENA arena)
  if(NOT arena MATCHES "^(own|)$")
    _npuq_require_identifier(arena "${arena}")
    list(TRANSFORM words REPLACE ".+" own AT ${value_at})
  endif()

  get_target_property(includes npuq::npuq INTERFACE_INCLUDE_DIRECTORIES)
  list(GET includes 0 templates)
  string(APPEND templates /npuq/library)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.model")
  _npuq_write_sources(${name} "${templates}" "${folder}" ${words})

  # The headers come from the model's object file, so that belongs to a target of its own.
  set(objects npuq_model_${name})
  add_library(${objects} OBJECT "${folder}/${name}.cpp")
  npuq_embed(${objects} ${name} "${model}")
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/write_headers.cmake")
  add_custom_command(
    OUTPUT "${folder}/headers.stamp"
    BYPRODUCTS "${folder}/include/${name}.h" "${folder}/include/${name}.hpp"
    DEPENDS ${objects} $<TARGET_OBJECTS:${objects}> "${script}" "${templates}/model.h.in" "${templates}/model.hpp.in"
    COMMAND "${CMAKE_COMMAND}" -Dname=${name} "-Dobject=$<TARGET_OBJECTS:${objects}>" "-Dtemplates=${templates}"
            "-Dfolder=${folder}/include" -P "${script}"
    COMMAND "${CMAKE_COMMAND}" -E touch "${folder}/headers.stamp"
    COMMENT "Writing ${name}.h and ${name}.hpp"
    VERBATIM)
  add_library(${name} STATIC $<TARGET_OBJECTS:${objects}> "${folder}/${name}_simulator.cpp" "${folder}/headers.stamp")
  target_include_directories(${name} INTERFACE "${folder}/include")
  target_include_directories(${name} SYSTEM PUBLIC ${includes})

  # The user sees only <name>, so whatever that is given or links with applies to the model too.
  foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES)
    set_property(TARGET ${objects} APPEND PROPERTY ${property} "$<TARGET_PROPERTY:${name},${property}>")
  endforeach()
  _npuq_model_flags(flags)
  set_property(SOURCE "${folder}/${name}_simulator.cpp" PROPERTY COMPILE_OPTIONS ${flags} -fexceptions)
  set(small "$<OR:$<CONFIG:MinSizeRel>,$<IN_LIST:-Os,$<TARGET_PROPERTY:${name},COMPILE_OPTIONS>>>")
  list(TRANSFORM flags REPLACE "^-O2$" "$<IF:${small},-Os,-O2>")
  set(position_independent "$<$<BOOL:$<TARGET_PROPERTY:${name},POSITION_INDEPENDENT_CODE>>:-fPIC>")
  set_property(SOURCE "${folder}/${name}.cpp" PROPERTY COMPILE_OPTIONS ${flags} -fno-exceptions ${position_independent})

  if(NOT arena MATCHES "^(own|)$")
    _npuq_value_of(ARENA_SECTION section)
    _npuq_share_arena(${arena} "${section}" ${name} "${folder}/include" ${position_independent})
  endif()
endfunction()

function(_npuq_require_identifier what name)
  if(NOT name MATCHES "^[A-Za-z][A-Za-z0-9_]*$")
    message(FATAL_ERROR "npuq_add_model: the name of the ${what} must be an identifier of C, but it is \"${name}\"")
  endif()
endfunction()

# Sets `value` to the word after `key` in the list `words`, or to nothing. key_at and value_at are their positions.
macro(_npuq_value_of key value)
  list(FIND words ${key} key_at)
  math(EXPR value_at "${key_at} + 1")
  list(LENGTH words word_count)
  set(${value} "")
  if(key_at GREATER -1 AND value_at LESS word_count)
    list(GET words ${value_at} ${value})
  endif()
endmacro()

function(_npuq_write_sources name templates folder)
  string(TOUPPER ${name} NAME)
  set(literal "#include \"${name}.inc\"")
  foreach(variable given words previous)
    set(${variable} "")
  endforeach()
  foreach(word IN LISTS ARGN)
    string(REGEX REPLACE "[\\\"]" "\\\\\\0" escaped "${word}")
    string(APPEND words "\"${escaped}\", ")
    if(previous MATCHES "^[A-Z_]+$")
      string(REGEX REPLACE "[^A-Za-z0-9]" _ identifier "${word}")
      string(APPEND given "#define NPUQ_GIVEN_${previous} \"${escaped}\"\n#define NPUQ_GIVEN_${previous}_IS_${identifier}\n")
    endif()
    set(previous "${word}")
  endforeach()
  configure_file("${templates}/model.cpp.in" "${folder}/${name}.cpp" @ONLY)
  configure_file("${templates}/simulator.cpp.in" "${folder}/${name}_simulator.cpp" @ONLY)
endfunction()

# Sets `result` to the flags in model-flags.txt for a compiler, gcc or clang.
function(_npuq_flags_for compiler result)
  file(STRINGS "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/model-flags.txt" lines REGEX "^(common|${compiler})=")
  list(TRANSFORM lines REPLACE "^[a-z]+=" "")
  list(JOIN lines " " flags)
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

function(_npuq_model_flags result)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    _npuq_flags_for(gcc flags)
  elseif(CMAKE_CXX_COMPILER_ID MATCHES "Clang|LLVM")
    _npuq_flags_for(clang flags)
  else()
    message(FATAL_ERROR "npuq_add_model needs GCC or Clang, but the C++ compiler is ${CMAKE_CXX_COMPILER_ID}")
  endif()
  separate_arguments(flags)
  set(${result} ${flags} PARENT_SCOPE)
endfunction()

# An arena is a library of its own, with the union of what its models need. So adding a model compiles no other again.
function(_npuq_share_arena arena section model headers position_independent)
  set(library npuq_arena_${arena})
  if(NOT TARGET ${library})
    set(models "$<TARGET_PROPERTY:${library},NPUQ_MODELS>")
    if(section)
      set(attribute "__attribute__((section(\"${section}\"))) ")
    else()
      set(attribute "")
    endif()
    file(GENERATE OUTPUT ${library}.cpp CONTENT "// The arena \"${arena}\". The build writes this file.
#include \"$<JOIN:${models},.h\"\n#include \">.h\"

#define FOR_EACH_MODEL(X) X($<JOIN:${models},) X(>)
#define MEMBER(model) model##_arena model;
#define POINTER(model) model##_arena* model##_memory = &${library}.model;

${attribute}union ${library}_type { FOR_EACH_MODEL(MEMBER) } ${library};
FOR_EACH_MODEL(POINTER)
")
    add_library(${library} STATIC "${CMAKE_CURRENT_BINARY_DIR}/${library}.cpp")
    set_target_properties(${library} PROPERTIES NPUQ_SECTION "${section}")
    target_compile_options(${library} PRIVATE "$<TARGET_PROPERTY:${model},COMPILE_OPTIONS>" ${position_independent})
  endif()
  get_property(first_section TARGET ${library} PROPERTY NPUQ_SECTION)
  if(NOT section STREQUAL "${first_section}")
    message(FATAL_ERROR "npuq_add_model(${model}): the models of the arena ${arena} need the same ARENA_SECTION, "
                        "but they have \"${first_section}\" and \"${section}\"")
  endif()
  set_property(TARGET ${library} APPEND PROPERTY NPUQ_MODELS ${model})
  target_include_directories(${library} PRIVATE "${headers}")
  add_dependencies(${library} ${model})
  target_link_libraries(${model} INTERFACE ${library})
endfunction()
