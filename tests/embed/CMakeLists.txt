# What a host relies on: docs/stability.md.
foreach(name isolated faults endurance kept)
  zl_add_test(embed_${name} SOURCES test_${name}.c LIBRARIES zl::jit Threads::Threads)
  set_tests_properties(embed_${name} PROPERTIES ENVIRONMENT "ZL_DEVICE=cpu;ZL_CACHE_DIR=off")
endforeach()
target_link_options(test_embed_faults PRIVATE LINKER:--wrap=zli_malloc,--wrap=zli_calloc,--wrap=zli_realloc)
foreach(name isolated faults endurance)
  zl_link_with_lld(test_embed_${name})
  add_dependencies(test_embed_${name} zl) # zl-worker loads it.
endforeach()

foreach(chip gfx1100 gfx942)
  add_test(NAME embed_kept_${chip} COMMAND test_embed_kept)
  set_tests_properties(embed_kept_${chip} PROPERTIES LABELS sanitized ENVIRONMENT
                       "ZL_DEVICE=hip;ZL_HIP_LIBRARY=$<TARGET_FILE:zl_sim>;ZL_SIM_ARCH=${chip}")
endforeach()

zl_add_test(embed_unload SOURCES test_unload.c LIBRARIES ${CMAKE_DL_LIBS})
target_include_directories(test_embed_unload PRIVATE "${PROJECT_SOURCE_DIR}/include")
add_dependencies(test_embed_unload zl)
set_tests_properties(embed_unload PROPERTIES ENVIRONMENT "ZL_DEVICE=cpu;ZL_CACHE_DIR=off")

add_test(NAME embed_odd_ptx COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/odd_ptx.py" --kernels 5)
add_test(NAME embed_findings COMMAND Python3::Interpreter -m pytest -q -p no:cacheprovider
                                     "${CMAKE_CURRENT_SOURCE_DIR}/test_findings.py")
set(environment ${ZL_PYTHON_ENVIRONMENT} "ZL_LIBRARY=$<TARGET_FILE:zl>"
    "PYTHONPATH=${PROJECT_SOURCE_DIR}/bindings/python:${PROJECT_SOURCE_DIR}/tests/parser")
set_tests_properties(embed_odd_ptx embed_findings PROPERTIES ENVIRONMENT "${environment}")

zl_add_program_tests(embed_command test_command.py)
zl_add_program_tests(embed_any_card test_any_card.py)
zl_add_program_tests(embed_abi test_abi.py)

foreach(library zl static)
  add_executable(embed_host_${library} host.c)
  target_include_directories(embed_host_${library} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(embed_host_${library} PRIVATE zl::${library} PkgConfig::CMOCKA Threads::Threads)
  zl_link_with_lld(embed_host_${library})
endforeach()
foreach(topic host limits)
  zl_add_program_tests(embed_${topic} test_${topic}.py)
endforeach()
zl_add_program_tests(embed_shipping test_shipping.py)
