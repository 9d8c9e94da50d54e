# The zl command, on the public API alone.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(zl_cli ${sources})
target_link_libraries(zl_cli PRIVATE zl::zl PkgConfig::CJSON m)
set_target_properties(zl_cli PROPERTIES OUTPUT_NAME zl RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
