# LLVM IR as an input, through the Python package.
set(environment ${ZL_PYTHON_ENVIRONMENT} "ZL_LIBRARY=$<TARGET_FILE:zl>" "ZL_BUILD_DIR=${PROJECT_BINARY_DIR}" ZL_CACHE_DIR=off
    "PYTHONPATH=${PROJECT_SOURCE_DIR}/bindings/python:${PROJECT_SOURCE_DIR}/tests"
    "ZL_HIP_LIBRARY=$<TARGET_FILE:zl_sim>" "ZL_CLANG=${ZL_CLANG}")
set(on_cpu ZL_DEVICE=cpu)
set(on_gfx1100 ZL_DEVICE=hip ZL_SIM_ARCH=gfx1100)

# add_ir_test(NAME DEVICE [EXHAUSTIVE] arguments of Python...)
function(add_ir_test name device)
  cmake_parse_arguments(PARSE_ARGV 2 test "EXHAUSTIVE" "" "")
  if(test_EXHAUSTIVE)
    set(only CONFIGURATIONS Exhaustive)
  endif()
  add_test(NAME ir.${name} ${only} COMMAND Python3::Interpreter ${test_UNPARSED_ARGUMENTS}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(ir.${name} PROPERTIES ENVIRONMENT "${environment};${on_${device}}" LABELS ir)
endfunction()

set(pytest -m pytest -q -rs -p no:cacheprovider)
add_ir_test(cpu cpu ${pytest} test_running.py test_faults.py test_producers.py test_loading.py)
add_ir_test(gfx1100 gfx1100 ${pytest} test_running.py)
add_ir_test(producers.gfx1100 gfx1100 EXHAUSTIVE ${pytest} test_producers.py)
add_ir_test(mutations cpu mutate.py --count 120)
add_ir_test(mutations.long cpu EXHAUSTIVE mutate.py --count 20000)
add_ir_test(conformance.cpu.sample cpu conformance.py --only "warp_sort|irreducible")
if(compilers_python)
  set(numba --numba "${compilers_python}")
endif()
foreach(device cpu gfx1100)
  add_ir_test(conformance.${device} ${device} EXHAUSTIVE conformance.py --bitcode)
  add_ir_test(conformance.${device}.text ${device} EXHAUSTIVE conformance.py ${numba})
endforeach()
zl_add_test(ir_api SOURCES api.c LIBRARIES zl)
