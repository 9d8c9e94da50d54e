# zl_add_device_test(NAME LIBRARY) runs test_NAME.c on the CPU, and on a wave32 and a wave64 chip of the simulator.
function(zl_add_device_test name library)
  zl_add_test(exec_${name} SOURCES test_${name}.c LIBRARIES ${library} Threads::Threads m)
  set_tests_properties(exec_${name} PROPERTIES ENVIRONMENT "ZL_DEVICE=cpu;ZL_CACHE_DIR=off" ${ARGN})
  foreach(chip gfx1100 gfx902)
    add_test(NAME exec_${name}_${chip} COMMAND test_exec_${name})
    set_tests_properties(exec_${name}_${chip} PROPERTIES LABELS sanitized ENVIRONMENT
                         "ZL_DEVICE=hip;ZL_HIP_LIBRARY=$<TARGET_FILE:zl_sim>;ZL_SIM_ARCH=${chip};ZL_CACHE_DIR=off" ${ARGN})
  endforeach()
endfunction()

zl_add_device_test(devices zl::exec)
zl_add_test(exec_diagnose SOURCES test_diagnose.c LIBRARIES zl::exec)
zl_add_test(exec_heap SOURCES test_heap.c LIBRARIES zl::exec Threads::Threads)
target_include_directories(test_exec_heap PRIVATE "${PROJECT_SOURCE_DIR}/lib")
target_compile_options(test_exec_heap PRIVATE -Wno-unknown-pragmas)

zl_add_device_test(launch zl::zl)
zl_add_device_test(services zl::zl)

zl_add_test(exec_hip SOURCES test_hip.c LIBRARIES zl::zl ${CMAKE_DL_LIBS})
add_test(NAME exec_hip_5 COMMAND test_exec_hip)
add_test(NAME exec_hip_7 COMMAND test_exec_hip)
function(zl_run_as_hip test release chip)
  set_tests_properties(${test} PROPERTIES LABELS sanitized ENVIRONMENT
                       "ZL_DEVICE=hip;ZL_HIP_LIBRARY=$<TARGET_FILE:zl_sim>;ZL_SIM_HIP=${release};ZL_SIM_ARCH=${chip};ZL_CACHE_DIR=off")
endfunction()
zl_run_as_hip(exec_hip_5 5.7 gfx902)
zl_run_as_hip(exec_hip 6.2 gfx1100)
zl_run_as_hip(exec_hip_7 7.0 gfx942)

zl_add_test(exec_make_saved_code SOURCES make_saved_code.c LIBRARIES zl::zl)
set_tests_properties(exec_make_saved_code PROPERTIES FIXTURES_SETUP saved_code)
zl_add_device_test(launch_only zl::exec FIXTURES_REQUIRED saved_code)
target_include_directories(test_exec_launch_only PRIVATE "${PROJECT_SOURCE_DIR}/lib")
zl_add_device_test(faults zl::exec FIXTURES_REQUIRED saved_code)
target_include_directories(test_exec_faults PRIVATE "${PROJECT_SOURCE_DIR}/lib")
target_link_libraries(test_exec_faults PRIVATE ${CMAKE_DL_LIBS})
target_link_options(test_exec_faults PRIVATE LINKER:--wrap=zli_malloc,--wrap=zli_calloc,--wrap=zli_realloc)
