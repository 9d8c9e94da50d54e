# Writes a library's table of calls out with named parameters, which the C preprocessor cannot do for any number:
#
#   cmake -DTABLE=in.def -DOUTPUT=out.inc -DCOLUMNS=CALL=2,SAME=3 -P rows.cmake
#
#   CALL(name, needs, int *, size_t)   becomes   CALL(name, needs, (int * a1, size_t a2), (a1, a2))
#
# COLUMNS says how many columns come before the types in each kind of row. Rows of other kinds, and lines for the
# preprocessor, are copied. A type that is written with brackets needs a typedef.
cmake_minimum_required(VERSION 3.22)

function(expand_row kind columns leading_count result)
  string(REGEX REPLACE "[ \n]*,[ \n]*" ";" columns "${columns}")
  set(leading "")
  set(parameters "")
  set(arguments "")
  math(EXPR number "-${leading_count}")
  foreach(column IN LISTS columns)
    math(EXPR number "${number} + 1")
    if(number GREATER 0)
      list(APPEND parameters "${column} a${number}")
      list(APPEND arguments "a${number}")
    else()
      string(APPEND leading "${column}, ")
    endif()
  endforeach()
  if(number LESS 0)
    message(FATAL_ERROR "${TABLE}: ${kind}(${leading}...) needs ${leading_count} columns before its types")
  elseif(number EQUAL 0)
    set(parameters void)
  endif()
  list(JOIN parameters ", " parameters)
  list(JOIN arguments ", " arguments)
  set(${result} "${kind}(${leading}(${parameters}), (${arguments}))" PARENT_SCOPE)
endfunction()

file(READ "${TABLE}" text)
string(REGEX REPLACE "//[^\n]*|/\\*([^*]|\\*+[^*/])*\\*+/" "" text "${text}")

set(item_pattern "#[^\n]*|([A-Z_]+)\\(([^][();]*)\\)")
string(REGEX REPLACE "${item_pattern}" "" rest "${text}")
string(STRIP "${rest}" rest)
if(NOT rest STREQUAL "")
  message(FATAL_ERROR "${TABLE}: this is not a row: ${rest}")
endif()

set(output "// Generated from ${TABLE}\n")
string(REGEX MATCHALL "${item_pattern}" items "${text}")
foreach(item IN LISTS items)
  string(REGEX MATCH "${item_pattern}" item "${item}")
  set(kind "${CMAKE_MATCH_1}")
  set(columns "${CMAKE_MATCH_2}")
  if(COLUMNS MATCHES "(^|,)${kind}=([0-9]+)")
    expand_row(${kind} "${columns}" ${CMAKE_MATCH_2} item)
  endif()
  string(APPEND output "${item}\n")
endforeach()
file(WRITE "${OUTPUT}" "${output}")
