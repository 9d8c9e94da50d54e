# One program, run under each compiler. NVRTC and nvcc are skipped where they are not installed.
add_executable(test_source source_test.c)
target_link_libraries(test_source PRIVATE PkgConfig::CMOCKA zl_source)
foreach(compiler nvrtc nvcc clang)
  add_test(NAME source.${compiler} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/in-scratch" $<TARGET_FILE:test_source>)
  set_tests_properties(source.${compiler} PROPERTIES ENVIRONMENT ZL_CUDA_COMPILER=${compiler} SKIP_RETURN_CODE 77)
endforeach()
set_tests_properties(source.clang PROPERTIES ENVIRONMENT "ZL_CUDA_COMPILER=${ZL_CLANG}")
zl_add_pytest(source.prelude test_prelude.py source)
