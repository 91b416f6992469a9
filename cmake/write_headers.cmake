# Writes the headers of the model `name` into `folder`, from `templates` and the constants in its `object` file.
# include/npuq/library/description.hpp has their form. A header that stays the same is not touched.
file(STRINGS "${object}" lines REGEX "^npuq constants:")
list(REMOVE_DUPLICATES lines)
list(LENGTH lines count)
if(NOT count EQUAL 1)  # the weights of a model could spell another
  message(FATAL_ERROR "${object} must describe one model, but it describes ${count}")
endif()
string(REPLACE "npuq constants:" "" constants "${lines}")
string(REPLACE "|" "\n" constants "${constants}")
string(TOUPPER ${name} NAME)
file(READ "${templates}/types.h" types)
configure_file("${templates}/model.h.in" "${folder}/${name}.h" @ONLY)
configure_file("${templates}/model.hpp.in" "${folder}/${name}.hpp" @ONLY)
