# The Python and Nim bindings, the examples in the docs, and the wheel.
if(ZL_SANITIZE) # Python and Nim programs do not start with the sanitizers' runtime.
  return()
endif()

set(common
    "PYTHONPATH=${PROJECT_SOURCE_DIR}/bindings/python" "PKG_CONFIG_PATH=${PROJECT_BINARY_DIR}"
    "ZL_BUILD_DIR=${PROJECT_BINARY_DIR}" "ZL_LIBRARY=$<TARGET_FILE:zl>" "ZL_CLANG=${ZL_CLANG}"
    "ZL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
set(on_cpu ${common} ZL_DEVICE=cpu)
set(on_simulator ${common} ZL_DEVICE=hip ZL_SIM_ARCH=gfx1100
    "ZL_HIP_LIBRARY=${PROJECT_BINARY_DIR}/sim/libamdhip64.so")

function(zl_add_pytest name device path)
  add_test(NAME ${name} COMMAND Python3::Interpreter -m pytest -q -rs -p no:cacheprovider ${path} ${ARGN}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${on_${device}}" TIMEOUT 900)
endfunction()

zl_add_pytest(bindings.raw cpu test_raw.py)
zl_add_pytest(bindings.python.cpu cpu python)
zl_add_pytest(bindings.python.simulator simulator python)
zl_add_pytest(bindings.arrays.cpu.sample cpu arrays)
zl_add_pytest(bindings.arrays.simulator.sample simulator arrays --thin=2.5)
zl_add_pytest(bindings.arrays.cpu cpu arrays --thin=0 CONFIGURATIONS Exhaustive)
zl_add_pytest(bindings.arrays.simulator simulator arrays --thin=0 CONFIGURATIONS Exhaustive)
zl_add_pytest(bindings.examples.simulator simulator test_examples.py)
zl_add_pytest(bindings.examples.building simulator test_building_examples.py)
# CUDA's headers with no toolkit. Those that take seconds to compile are left to -C Exhaustive.
foreach(compiler clang nvrtc)
  zl_add_pytest(source.headers.${compiler} cpu test_headers.py -k "${compiler} and not (nvrtc and slow) and not exhaustively")
endforeach()
zl_add_pytest(source.headers.all simulator test_headers.py CONFIGURATIONS Exhaustive)
zl_add_pytest(bindings.docs cpu test_docs.py)
zl_add_pytest(bindings.packaging cpu test_packaging.py -k "not git_url")
zl_add_pytest(bindings.packaging.git cpu test_packaging.py -k git_url CONFIGURATIONS Exhaustive)
set_tests_properties(bindings.packaging bindings.packaging.git PROPERTIES LABELS packaging PROCESSORS 2)

# Nim is built once for each memory manager of Nim 1.6, and run on both devices. refc, under which the
# examples run, needs ctest -C Exhaustive here.
find_program(ZL_NIM nim)
if(NOT ZL_NIM)
  add_test(NAME bindings.nim COMMAND "${CMAKE_COMMAND}" -E echo "Skipped: nim is not installed")
  set_tests_properties(bindings.nim PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
  return()
endif()
foreach(manager orc refc)
  set(name bindings.nim.${manager})
  set(program "${CMAKE_CURRENT_BINARY_DIR}/nim_${manager}")
  if(manager STREQUAL refc)
    set(only CONFIGURATIONS Exhaustive)
  endif()
  add_test(NAME ${name}.build ${only} COMMAND "${ZL_NIM}" c --hints:off --mm:${manager} --threads:on
           "--path:${PROJECT_SOURCE_DIR}/bindings/nim/src" "--nimcache:${program}.cache" "--out:${program}"
           "${CMAKE_CURRENT_SOURCE_DIR}/nim/all.nim")
  set_tests_properties(${name}.build PROPERTIES ENVIRONMENT "${common}" FIXTURES_SETUP ${name})
  foreach(device cpu simulator)
    add_test(NAME ${name}.${device} ${only} COMMAND "${program}")
    set_tests_properties(${name}.${device} PROPERTIES ENVIRONMENT "${on_${device}}" FIXTURES_REQUIRED ${name}
                         TIMEOUT 300)
  endforeach()
  set_property(TEST ${name}.simulator APPEND PROPERTY ENVIRONMENT ZL_SIM_GPUS=2)
endforeach()
