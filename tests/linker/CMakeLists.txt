add_executable(link_tool link_tool.c "${PROJECT_SOURCE_DIR}/lib/lower/targets/amdgpu/link.c"
               "${PROJECT_SOURCE_DIR}/lib/lower/targets/amdgpu/resources.c")
target_include_directories(link_tool PRIVATE "${PROJECT_SOURCE_DIR}/lib")
target_link_libraries(link_tool PRIVATE zl_support)

if(ZL_LLD)
  cmake_path(GET ZL_LLD PARENT_PATH llvm_programs)
  set(command Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/against_lld.py" $<TARGET_FILE:zl_cli>
      $<TARGET_FILE:link_tool> "${llvm_programs}")
  add_test(NAME linker COMMAND ${command})
  add_test(NAME linker.every-chip CONFIGURATIONS Exhaustive COMMAND ${command} --all)
else()
  add_test(NAME linker COMMAND "${CMAKE_COMMAND}" -E echo "skipped: ld.lld is not installed")
  set_tests_properties(linker PROPERTIES SKIP_REGULAR_EXPRESSION "^skipped")
endif()
