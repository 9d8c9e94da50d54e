# A test for each recorded suite on each device: libraries.DEVICE.SUITE. Each chip takes its own fifth of the cases,
# and ctest -C Exhaustive runs them all.
set(chips gfx1100 gfx902 gfx942 gfx1030 gfx1201)

function(add_replay name suite device)
  cmake_parse_arguments(PARSE_ARGV 3 run "" "CONFIGURATIONS" "")
  set(environment ZL_DEVICE=hip ZL_SIM_ARCH=${device} "ZL_HIP_LIBRARY=${PROJECT_BINARY_DIR}/sim/libamdhip64.so")
  if(device STREQUAL cpu)
    set(environment ZL_DEVICE=cpu)
  elseif(device STREQUAL checked)
    set(environment ZL_DEVICE=cpu ZL_CHECK=1)
  endif()
  add_test(NAME libraries.${name} CONFIGURATIONS ${run_CONFIGURATIONS}
           COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/replay.py" ${suite}
                   --libraries "${PROJECT_BINARY_DIR}/compat" ${run_UNPARSED_ARGUMENTS})
  list(APPEND environment ${ZL_PYTHON_ENVIRONMENT} ZL_CACHE_DIR=off)
  set_tests_properties(libraries.${name} PROPERTIES ENVIRONMENT "${environment}" LABELS "libraries;${device}")
endfunction()

file(GLOB records CONFIGURE_DEPENDS suites/*.npz)
foreach(record IN LISTS records)
  cmake_path(GET record STEM suite)
  add_replay(cpu.${suite} ${suite} cpu)
  add_replay(checked.${suite} ${suite} checked CONFIGURATIONS Exhaustive)
  foreach(chip IN LISTS chips)
    list(FIND chips ${chip} first)
    add_replay(${chip}.${suite}.sample ${suite} ${chip} --every 5 --first ${first})
    add_replay(${chip}.${suite} ${suite} ${chip} CONFIGURATIONS Exhaustive)
  endforeach()
endforeach()
