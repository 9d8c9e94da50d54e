# The lowering, through the Python package.
set(environment ${ZL_PYTHON_ENVIRONMENT} "ZL_LIBRARY=$<TARGET_FILE:zl>" "ZL_COMPILED_DIR=${ZL_COMPILED_DIR}" ZL_CACHE_DIR=off
    "PYTHONPATH=${PROJECT_SOURCE_DIR}/bindings/python:${PROJECT_SOURCE_DIR}/tests/sim/tests"
    "ZL_HIP_LIBRARY=$<TARGET_FILE:zl_sim>" "ZL_COMMAND=$<TARGET_FILE:zl_cli>" "ZL_CLANG=${ZL_CLANG}" "ZL_LLD=${ZL_LLD}")

function(add_lowering_test name device)
  add_test(NAME lower.${name} COMMAND Python3::Interpreter -m pytest -q -rs -p no:cacheprovider ${ARGN}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(lower.${name} PROPERTIES ENVIRONMENT "${environment};${device}" TIMEOUT 900)
endfunction()

add_lowering_test(paths ZL_DEVICE=cpu test_paths.py)
set_tests_properties(lower.paths PROPERTIES FIXTURES_REQUIRED "compiled.tensor;compiled.triton")
add_lowering_test(targets ZL_DEVICE=cpu test_targets.py)
add_lowering_test(lines ZL_DEVICE=cpu test_lines.py test_debuggers.py test_resources.py)
add_lowering_test(listings.gfx1100 "ZL_DEVICE=hip;ZL_SIM_ARCH=gfx1100" test_listings.py)
add_lowering_test(listings.cpu ZL_DEVICE=cpu test_listings.py)
add_lowering_test(nvvm.cpu ZL_DEVICE=cpu test_nvvm.py)
foreach(chip gfx902 gfx942 gfx1100)
  add_lowering_test(nvvm.${chip} "ZL_DEVICE=hip;ZL_SIM_ARCH=${chip}" test_nvvm.py)
endforeach()
add_test(NAME lower.through-nvvm CONFIGURATIONS Exhaustive
         COMMAND Python3::Interpreter "${PROJECT_SOURCE_DIR}/tests/conformance/through_nvvm.py"
                 --driver "${PROJECT_BINARY_DIR}/compat/libcuda.so.1" --skip "target-options|module-(local|registers)")
set_tests_properties(lower.through-nvvm PROPERTIES ENVIRONMENT "${environment};ZL_DEVICE=cpu" TIMEOUT 3600)
add_lowering_test(chips ZL_DEVICE=cpu test_chips.py)
add_lowering_test(cpu ZL_DEVICE=cpu test_running.py test_waiting.py test_large_kernels.py test_parts.py)
add_lowering_test(recent.cpu ZL_DEVICE=cpu test_recent_forms.py)
foreach(chip gfx902 gfx942 gfx1030 gfx1100 gfx1201)
  add_lowering_test(${chip} "ZL_DEVICE=hip;ZL_SIM_ARCH=${chip}" test_running.py test_standalone.py
                    test_long_branches.py test_large_kernels.py test_parts.py test_flushing.py
                    test_scalar_spills.py test_waiting.py)
  add_lowering_test(recent.${chip} "ZL_DEVICE=hip;ZL_SIM_ARCH=${chip}" test_recent_forms.py)
  add_lowering_test(stale-reads.${chip} "ZL_DEVICE=hip;ZL_SIM_ARCH=${chip}" test_stale_reads.py)
endforeach()
foreach(chip gfx902 gfx1100)
  add_lowering_test(memory.${chip} "ZL_DEVICE=hip;ZL_SIM_ARCH=${chip}" test_atomics.py test_local_arrays.py)
endforeach()
set_tests_properties(lower.cpu lower.gfx902 lower.memory.gfx902 PROPERTIES LABELS sanitized)

add_test(NAME lower.random COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/random/compare.py"
                                   --simulator $<TARGET_FILE:zl_sim> --first 20000 --count 45)
add_test(NAME lower.relays COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/random/compare.py"
                                   --simulator $<TARGET_FILE:zl_sim> --first 1000000 --count 10 cpu gfx1100 gfx902)
# Seeds whose kernels LLVM 22 miscompiles, or crashes on, but for zl's ways round its faults. In the last, one load
# has hazards with stores on several paths.
add_test(NAME lower.regressions COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/random/compare.py"
                                        --simulator $<TARGET_FILE:zl_sim> --seeds 1241,3785,3938,5857,6456,6496,20271)
set_tests_properties(lower.random lower.relays lower.regressions PROPERTIES ENVIRONMENT "${environment}")
