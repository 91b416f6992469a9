# Writes the file MODEL to OUTPUT as a string literal.
file(READ "${MODEL}" digits HEX)
string(REGEX REPLACE ".." "\\\\x\\0" escaped "${digits}")
file(WRITE "${OUTPUT}.part" "\"${escaped}\"\n")
file(RENAME "${OUTPUT}.part" "${OUTPUT}")
