# libzl-ops.so. It reaches libzl by the public API alone, and has its own copy of the containers that it uses.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(zl_ops SHARED ${sources} "${CMAKE_CURRENT_BINARY_DIR}/kernels.c")
add_library(zl::ops ALIAS zl_ops)
target_include_directories(zl_ops PRIVATE "${PROJECT_SOURCE_DIR}/lib")
target_link_libraries(zl_ops PUBLIC zl PRIVATE "$<BUILD_INTERFACE:zl_support>" m)
target_link_options(zl_ops PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/ops.map" LINKER:--gc-sections
                    LINKER:--as-needed LINKER:-z,nodelete)
set_target_properties(zl_ops PROPERTIES OUTPUT_NAME zl-ops EXPORT_NAME ops VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR} LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
                      BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH "$ORIGIN"
                      LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/ops.map")

# clang turns each FOLDER/NAME.cu into PTX, with no toolkit. C has its text as zli_FOLDER_NAME_ptx.
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cu)
set(definitions "")
set(texts "")
foreach(kernel IN LISTS kernels)
  string(REGEX REPLACE "\\.cu$" "" name "${kernel}")
  string(MAKE_C_IDENTIFIER "${name}" name)
  set(ptx "${CMAKE_CURRENT_BINARY_DIR}/${name}.ptx")
  set(contraction "$<$<BOOL:$<FILTER:${kernel},INCLUDE,/bodies/>>:-ffp-contract=off>") # See bodies/body.cuh.
  add_custom_command(
    OUTPUT "${ptx}" DEPENDS "${kernel}" kernel.flags DEPFILE "${ptx}.d" VERBATIM COMMAND_EXPAND_LISTS
    COMMAND ${CMAKE_C_COMPILER_LAUNCHER} "${ZL_CLANG}" "@${CMAKE_CURRENT_SOURCE_DIR}/kernel.flags" "${contraction}"
            $<$<BOOL:${ZL_WERROR}>:-Werror> -I "${PROJECT_SOURCE_DIR}/lib" -I "${PROJECT_SOURCE_DIR}/include"
            -MD -MF "${ptx}.d" -S "${CMAKE_CURRENT_SOURCE_DIR}/${kernel}" -o "${ptx}")
  list(APPEND texts "${ptx}")
  string(APPEND definitions "EMBED(zli_${name}_ptx, \"${ptx}\");\n")
endforeach()
configure_file(common/kernels.c.in kernels.c @ONLY)
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/kernels.c" PROPERTIES OBJECT_DEPENDS "${texts}")
