zl_add_part(source USES support cache)

# Each header of supplied/ becomes a row of zli_supplied_files. Its folder says which compilers get it.
file(GLOB headers CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" supplied/*/*)
add_custom_command(OUTPUT supplied_files.c DEPENDS ${headers} embed.cmake WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
                   COMMAND "${CMAKE_COMMAND}" "-DHEADERS=${headers}" "-DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/supplied_files.c"
                           -P embed.cmake VERBATIM)
target_sources(zl_source PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/supplied_files.c")
