add_test(NAME cpu.widening COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/widening.py")
set_tests_properties(cpu.widening PROPERTIES ENVIRONMENT
                     "${ZL_PYTHON_ENVIRONMENT};PYTHONPATH=${PROJECT_SOURCE_DIR}/bindings/python;ZL_LIBRARY=$<TARGET_FILE:zl>")
