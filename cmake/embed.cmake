# Writes the file MODEL to OUTPUT as a string literal.
file(READ "${MODEL}" digits HEX)
# A match of eight bytes takes a quarter less time than eight matches of one.
string(LENGTH "${digits}" length)
math(EXPR whole "${length} / 16 * 16")
string(SUBSTRING "${digits}" ${whole} -1 rest)
string(REGEX REPLACE ".." [[\\x\0]] rest "${rest}")
string(SUBSTRING "${digits}" 0 ${whole} digits)
string(REGEX REPLACE "(..)(..)(..)(..)(..)(..)(..)(..)" [[\\x\1\\x\2\\x\3\\x\4\\x\5\\x\6\\x\7\\x\8]] escaped "${digits}")
file(WRITE "${OUTPUT}.part" "\"${escaped}${rest}\"\n")
file(RENAME "${OUTPUT}.part" "${OUTPUT}")
