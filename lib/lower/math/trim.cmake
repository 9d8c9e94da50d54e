# Turns clang's PTX in INPUT into what library.c reads, in OUTPUT: the tables, then the functions, and no header.
file(READ "${INPUT}" ptx)
string(FIND "${ptx}" "\n.const " start)
math(EXPR start "${start} + 1")
string(SUBSTRING "${ptx}" ${start} -1 ptx)
if(ptx MATCHES "\tcall[^;]*|\\.local")
  message(FATAL_ERROR "A function of the maths library may have no call and no stack, but has ${CMAKE_MATCH_0}")
endif()

# NVIDIA's GPUs read constant memory for one address at a time, and a module may need all 64 KiB of it.
string(REPLACE "ld.const." "ld.global.nc." ptx "${ptx}")
string(REPLACE ".const " ".global " ptx "${ptx}")
string(REGEX MATCHALL "\\.global [^[\n]+" tables "${ptx}")
list(TRANSFORM tables REPLACE ".* " "")
list(JOIN tables "|" tables)
string(REGEX REPLACE "([ []+)(${tables})([][;+])" "\\1__nv_\\2_table\\3" ptx "${ptx}")
string(REPLACE "\texit;" "\tret;" ptx "${ptx}") # LLVM puts one where no thread can come.
file(WRITE "${OUTPUT}" "${ptx}")
