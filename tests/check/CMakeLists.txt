# Checked mode's checker: planted mistakes, and silence on the conformance cases that have none.
add_test(NAME check.planted COMMAND Python3::Interpreter -m pytest -q -rs -p no:cacheprovider
                                    "${CMAKE_CURRENT_SOURCE_DIR}/test_planted.py")
set_tests_properties(check.planted PROPERTIES ENVIRONMENT
  "${ZL_PYTHON_ENVIRONMENT};PYTHONPATH=${PROJECT_SOURCE_DIR}/bindings/python;ZL_LIBRARY=$<TARGET_FILE:zl>;ZL_CACHE_DIR=off")
