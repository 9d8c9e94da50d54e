# The C API of libzl-ops, on the CPU: a program for each test_NAME.c.
file(GLOB programs CONFIGURE_DEPENDS test_*.c)
foreach(program IN LISTS programs)
  string(REGEX REPLACE ".*/test_(.*)\\.c$" "ops_\\1" name "${program}")
  zl_add_test(${name} SOURCES "${program}" LIBRARIES zl::ops m)
  target_include_directories(test_${name} PRIVATE "${PROJECT_SOURCE_DIR}/lib")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT ZL_CACHE_DIR=off)
endforeach()

# The product's kernels. Checked mode and each chip take a sixth of its kinds, and ctest -C Exhaustive runs them all.
add_test(NAME ops_product.checked COMMAND test_ops_product 0 6)
set_tests_properties(ops_product.checked PROPERTIES ENVIRONMENT "ZL_CHECK=1;ZL_CACHE_DIR=off" LABELS sanitized)
target_include_directories(test_ops_product PRIVATE "${PROJECT_SOURCE_DIR}/lib")
add_test(NAME ops_product.all-hardware COMMAND test_ops_product 1 17)
set_tests_properties(ops_product.all-hardware PROPERTIES ENVIRONMENT "ZL_CHECK=1;ALL_HARDWARE=1;ZL_CACHE_DIR=off")
set(first 0)
foreach(chip gfx1201 gfx1030 gfx1100 gfx902 gfx942)
  math(EXPR first "${first} + 1")
  add_test(NAME ops_product.${chip}.sample COMMAND test_ops_product ${first} 6)
  add_test(NAME ops_product.${chip} CONFIGURATIONS Exhaustive COMMAND test_ops_product 0 1 ${first} 9)
  set_tests_properties(ops_product.${chip}.sample ops_product.${chip} PROPERTIES LABELS ${chip} ENVIRONMENT
    "ZL_DEVICE=hip;ZL_SIM_ARCH=${chip};ZL_HIP_LIBRARY=${PROJECT_BINARY_DIR}/sim/libamdhip64.so;ZL_CACHE_DIR=off")
endforeach()

# Written kernels differ on a GPU. ctest -C Exhaustive adds the other chips, and every function for every type.
foreach(name ops_functions ops_reduction)
  foreach(chip gfx942 gfx1100 gfx1201 gfx1030 gfx902)
    set(configurations CONFIGURATIONS Exhaustive)
    if(chip STREQUAL gfx942)
      set(configurations "")
    endif()
    add_test(NAME ${name}.${chip} ${configurations} COMMAND test_${name})
    set_tests_properties(${name}.${chip} PROPERTIES LABELS ${chip} ENVIRONMENT
      "ZL_DEVICE=hip;ZL_SIM_ARCH=${chip};ZL_HIP_LIBRARY=${PROJECT_BINARY_DIR}/sim/libamdhip64.so;ZL_CACHE_DIR=off")
  endforeach()
endforeach()
add_test(NAME ops_functions.every-kernel CONFIGURATIONS Exhaustive COMMAND test_ops_functions)
set_tests_properties(ops_functions.every-kernel PROPERTIES ENVIRONMENT "EVERY_KERNEL=1;ZL_CACHE_DIR=off")
