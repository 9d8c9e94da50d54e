# Every folder with a CMakeLists.txt is a group of tests.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# The suites that hold compiled third-party code are not in this repository. They run where they are found.
set(ZL_EXTRA_SUITES "${PROJECT_SOURCE_DIR}/../shared/conformance/suites" CACHE PATH
    "A folder with more conformance suites")

# zl_add_test(NAME SOURCES files... LIBRARIES targets...) builds one cmocka program and registers it.
function(zl_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${test_SOURCES})
  target_include_directories(test_${name} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_compile_definitions(test_${name} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                             BUILD_DIR="${PROJECT_BINARY_DIR}")
  target_link_libraries(test_${name} PRIVATE PkgConfig::CMOCKA ${test_LIBRARIES})
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

file(GLOB groups CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(group IN LISTS groups)
  cmake_path(GET group PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
