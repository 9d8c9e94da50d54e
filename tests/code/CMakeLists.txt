foreach(name saved layout)
  zl_add_test(code_${name} SOURCES test_${name}.c LIBRARIES zl::code)
  target_include_directories(test_code_${name} PRIVATE "${PROJECT_SOURCE_DIR}/lib")
endforeach()
