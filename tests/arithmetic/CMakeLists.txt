zl_add_test(arithmetic SOURCES test_arithmetic.c LIBRARIES zl::zl)
set_tests_properties(arithmetic PROPERTIES ENVIRONMENT ZL_DEVICE=cpu LABELS sanitized)

add_test(NAME arithmetic.gfx1100 COMMAND test_arithmetic)
set_tests_properties(arithmetic.gfx1100 PROPERTIES ENVIRONMENT
                     "ZL_DEVICE=hip;ZL_SIM_ARCH=gfx1100;ZL_HIP_LIBRARY=${PROJECT_BINARY_DIR}/sim/libamdhip64.so")

zl_add_program_tests(arithmetic.assembly test_assembly.py arithmetic)
