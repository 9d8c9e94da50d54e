# The maths library: how it links, and every function against MPFR. ctest -C Exhaustive takes a hundred times more arguments.
set(environment ${ZL_PYTHON_ENVIRONMENT} "ZL_LIBRARY=$<TARGET_FILE:zl>" "ZL_BUILD_DIR=${PROJECT_BINARY_DIR}" ZL_CACHE_DIR=off
    "PYTHONPATH=${PROJECT_SOURCE_DIR}/bindings/python:${PROJECT_SOURCE_DIR}/tests" "ZL_HIP_LIBRARY=$<TARGET_FILE:zl_sim>"
    ZL_DEVICE=cpu)

function(add_math_test name chip)
  add_test(NAME math.${name} COMMAND Python3::Interpreter ${ARGN} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(math.${name} PROPERTIES ENVIRONMENT "${environment};ZL_SIM_ARCH=${chip}" TIMEOUT 1800)
endfunction()

add_math_test(linking gfx1100 -m pytest -q -rs -p no:cacheprovider test_linking.py)
add_math_test(accuracy gfx1100 accuracy.py cpu hip)
add_math_test(accuracy.dense gfx1100 accuracy.py cpu hip --count 20000 --seed 2 CONFIGURATIONS Exhaustive)
foreach(chip gfx902 gfx942 gfx1030 gfx1201)
  add_math_test(accuracy.${chip} ${chip} accuracy.py hip --count 1000 --seed 3 CONFIGURATIONS Exhaustive)
endforeach()
