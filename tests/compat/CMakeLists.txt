zl_add_test(compat_driver SOURCES test_driver.c LIBRARIES zl_compat_cuda Threads::Threads)
zl_add_program_tests(compat.abi test_abi.py compat)
zl_add_program_tests(compat.exec test_exec.py compat)
zl_add_program_tests(compat.traces test_traces.py compat sanitized)
set_property(TEST compat.traces APPEND PROPERTY ENVIRONMENT ${ZL_PYTHON_ENVIRONMENT})
zl_add_program_tests(compat.python_clients test_python_clients.py clients)
zl_add_program_tests(compat.compiled_clients test_compiled_clients.py clients)
# Without the toolkit it skips as a whole, and pytest then exits with 5.
set_tests_properties(compat.abi PROPERTIES SKIP_RETURN_CODE 5)
