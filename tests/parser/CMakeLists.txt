add_library(parser_compare STATIC compare.c rebuild.c)
target_include_directories(parser_compare PUBLIC . "${PROJECT_SOURCE_DIR}/lib")
target_link_libraries(parser_compare PUBLIC zl_parser)

foreach(name refusals meanings input walk link table allocation builder editing flow printing)
  zl_add_test(parser_${name} SOURCES ${name}.c LIBRARIES parser_compare m)
endforeach()
# ASan would check all that is left of a long text at each search in it.
set_tests_properties(parser_editing PROPERTIES ENVIRONMENT ASAN_OPTIONS=intercept_memmem=0)
target_link_options(test_parser_allocation PRIVATE LINKER:--wrap=zli_calloc,--wrap=zli_realloc)

# The decimal comma comes from a locale that is built here, since few machines have one installed.
set(locales "${CMAKE_CURRENT_BINARY_DIR}/locales")
if(NOT EXISTS "${locales}/de_DE/LC_NUMERIC")
  file(MAKE_DIRECTORY "${locales}")
  execute_process(COMMAND localedef -i de_DE -f ISO-8859-1 "${locales}/de_DE" OUTPUT_QUIET ERROR_QUIET)
endif()
set_tests_properties(parser_input PROPERTIES ENVIRONMENT "LOCPATH=${locales}")

# These link the parser alone.
foreach(name reprint judge coverage)
  add_executable(parser_${name} ${name}.c)
  target_link_libraries(parser_${name} PRIVATE zl::parser)
endforeach()
target_include_directories(parser_coverage PRIVATE "${PROJECT_SOURCE_DIR}/lib")
add_test(NAME parser_alone COMMAND parser_reprint "${PROJECT_SOURCE_DIR}/tests/conformance/suites/ptx/basic/saxpy.ptx")
set_tests_properties(parser_alone PROPERTIES PASS_REGULAR_EXPRESSION "fma\\.rn\\.f32")

set(page "${PROJECT_SOURCE_DIR}/docs/instructions.md")
add_custom_target(instructions_page COMMAND parser_coverage > "${page}")
add_test(NAME parser_instructions_page COMMAND sh -c
         "\"$0\" | diff \"$1\" - || { echo 'The page is stale: build the target instructions_page.'; exit 1; }"
         $<TARGET_FILE:parser_coverage> "${page}")

add_executable(parser_round_trip round_trip.c)
target_link_libraries(parser_round_trip PRIVATE parser_compare PkgConfig::CMOCKA)
file(GLOB suites "${PROJECT_SOURCE_DIR}/tests/conformance/suites/*.jsonl*")
if(compilers_python)
  foreach(name IN LISTS compiled_suites)
    list(APPEND suites "${ZL_COMPILED_DIR}/${name}.jsonl")
    list(APPEND corpus_fixtures compiled.${name})
  endforeach()
endif()
add_test(NAME parser_corpus COMMAND Python3::Interpreter -B "${PROJECT_SOURCE_DIR}/tests/conformance/check.py"
         --dump corpus ${suites})
add_test(NAME parser_round_trip COMMAND parser_round_trip corpus)
set_tests_properties(parser_corpus PROPERTIES FIXTURES_SETUP parser_corpus FIXTURES_REQUIRED "${corpus_fixtures}")
set_tests_properties(parser_round_trip PROPERTIES FIXTURES_REQUIRED parser_corpus LABELS sanitized)

add_executable(parser_rebuild_all rebuild_all.c)
target_link_libraries(parser_rebuild_all PRIVATE parser_compare)
add_test(NAME parser_rebuild_all COMMAND parser_rebuild_all corpus rebuilt)
set_tests_properties(parser_rebuild_all PROPERTIES FIXTURES_REQUIRED parser_corpus FIXTURES_SETUP parser_rebuilt)
set(run_rebuilt Python3::Interpreter -B "${PROJECT_SOURCE_DIR}/tests/conformance/check.py" --modules rebuilt
    --driver "${PROJECT_BINARY_DIR}/compat/libcuda.so.1" ${suites})
add_test(NAME parser_rebuilt.sample COMMAND ${run_rebuilt} --every 150)
add_test(NAME parser_rebuilt CONFIGURATIONS Exhaustive COMMAND ${run_rebuilt})
set_tests_properties(parser_rebuilt.sample parser_rebuilt PROPERTIES FIXTURES_REQUIRED parser_rebuilt
                     ENVIRONMENT "${ZL_PYTHON_ENVIRONMENT};ZL_DEVICE=cpu;ZL_CACHE_DIR=off")

find_program(ZL_NVCC nvcc HINTS /usr/local/cuda/bin)
find_program(ZL_PTXAS ptxas HINTS /usr/local/cuda/bin)
add_test(NAME parser_compilers COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/compilers.py"
         $<TARGET_FILE:parser_reprint> $<TARGET_FILE:parser_round_trip> "${ZL_CLANG}"
         "$<$<BOOL:${ZL_NVCC}>:${ZL_NVCC}>")
add_test(NAME parser_agreement COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/agreement.py"
         $<TARGET_FILE:parser_judge> "${ZL_PTXAS}")
set_tests_properties(parser_agreement PROPERTIES SKIP_RETURN_CODE 77)
