# Each program runs under several compilers. NVRTC and nvcc are skipped where they are not installed.
foreach(program source memory)
  add_executable(test_source_${program} ${program}_test.c)
  target_link_libraries(test_source_${program} PRIVATE PkgConfig::CMOCKA zl_source)
endforeach()

function(add_source_test name program compiler)
  add_test(NAME source.${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/in-scratch" $<TARGET_FILE:test_source_${program}>)
  set_tests_properties(source.${name} PROPERTIES ENVIRONMENT "ZL_CUDA_COMPILER=${compiler}" SKIP_RETURN_CODE 77
                       LABELS "source;sanitized")
endfunction()

add_source_test(nvrtc source nvrtc)
add_source_test(nvcc source nvcc)
set_tests_properties(source.nvcc PROPERTIES LABELS source) # clang is started by the same code.
add_source_test(clang source "${ZL_CLANG}")
add_source_test(memory.nvrtc memory nvrtc)
add_source_test(memory.spawned memory "${CMAKE_CURRENT_SOURCE_DIR}/mock-clang")
zl_add_program_tests(source.prelude test_prelude.py source)
zl_add_program_tests(source.parameters test_parameters.py source)
zl_add_program_tests(source.freshness test_freshness.py source)
zl_add_program_tests(source.choice test_choice.py source)
