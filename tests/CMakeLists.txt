# Every folder with a CMakeLists.txt is a group of tests.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# The tests make the PTX of the suites in conformance/compiled, with compilers that scripts/setup --python installs.
# A test that reads such a suite requires the fixture compiled.SUITE.
set(ZL_COMPILED_DIR "${PROJECT_BINARY_DIR}/compiled-suites" CACHE PATH "Where the tests put the PTX that they make")
cmake_path(GET Python3_EXECUTABLE PARENT_PATH python_folder)
find_program(compilers_python python PATHS "${python_folder}/../compilers/bin" "${PROJECT_SOURCE_DIR}/.venv/compilers/bin"
             NO_DEFAULT_PATH NO_CACHE)
file(GLOB compiled_suites CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/conformance/compiled"
     conformance/compiled/*.jsonl)
list(TRANSFORM compiled_suites REPLACE "\\.jsonl$" "")

# For a Python test that loads a library of this build.
set(ZL_PYTHON_ENVIRONMENT PYTHONDONTWRITEBYTECODE=1)
# Python was built without AddressSanitizer, whose runtime must be the first library in a process.
if(ZL_SANITIZE MATCHES address)
  set(runtime libasan.so)
  if(CMAKE_C_COMPILER_ID MATCHES Clang)
    set(runtime libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so)
  endif()
  execute_process(COMMAND "${CMAKE_C_COMPILER}" -print-file-name=${runtime} OUTPUT_VARIABLE runtime
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND ZL_PYTHON_ENVIRONMENT LD_PRELOAD=${runtime} ASAN_OPTIONS=detect_leaks=0)
endif()

# zl_add_test(NAME SOURCES files... LIBRARIES targets...) builds one cmocka program and registers it.
function(zl_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${test_SOURCES})
  target_include_directories(test_${name} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_compile_definitions(test_${name} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                             BUILD_DIR="${PROJECT_BINARY_DIR}")
  target_link_libraries(test_${name} PRIVATE PkgConfig::CMOCKA ${test_LIBRARIES})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES LABELS sanitized) # scripts/test-sanitized runs this label.
endfunction()

# zl_add_program_tests(NAME FILE labels... [EXHAUSTIVE expression]) runs a file whose tests start this build's programs.
# Those that match the expression, as for pytest -k, are the test NAME.rest, which needs ctest -C Exhaustive.
function(zl_add_program_tests name file)
  cmake_parse_arguments(PARSE_ARGV 2 tests "" "EXHAUSTIVE" "")
  set(pytest Python3::Interpreter -m pytest -q -rs -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
  if(tests_EXHAUSTIVE)
    set(rest ${name}.rest)
    add_test(NAME ${rest} CONFIGURATIONS Exhaustive COMMAND ${pytest} -k "${tests_EXHAUSTIVE}")
    list(APPEND pytest -k "not (${tests_EXHAUSTIVE})")
  endif()
  add_test(NAME ${name} COMMAND ${pytest})
  set_tests_properties(${name} ${rest} PROPERTIES LABELS "${tests_UNPARSED_ARGUMENTS}" ENVIRONMENT
                       "ZL_BUILD_DIR=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests;PYTHONDONTWRITEBYTECODE=1")
endfunction()

file(GLOB groups CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(group IN LISTS groups)
  cmake_path(GET group PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
