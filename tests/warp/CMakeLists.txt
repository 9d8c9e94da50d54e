add_test(NAME warp.orderings
         COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/orderings.py" $<TARGET_FILE:zl_cli> "${ZL_CLANG}")
add_test(NAME warp.matrix-units
         COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/matrix_units.py"
                 "${PROJECT_BINARY_DIR}/compat/libcuda.so.1" $<TARGET_FILE:zl_sim> "${ZL_EXTRA_SUITES}")
set_tests_properties(warp.matrix-units PROPERTIES ENVIRONMENT "${ZL_PYTHON_ENVIRONMENT}")
