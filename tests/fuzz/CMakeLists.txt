# Each NAME.c here is a libFuzzer entry. Every build compiles them, and one that is configured with clang and
# -DZL_SANITIZE=address,undefined,fuzzer-no-link also links them as fuzz_NAME.
function(zl_add_fuzzer name)
  if(ZL_SANITIZE MATCHES "fuzzer")
    add_executable(fuzz_${name} ${name}.c)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${name}.c)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
endfunction()

zl_add_fuzzer(ptx parser_compare)
zl_add_fuzzer(npy zl_support PkgConfig::CJSON m)
target_sources(fuzz_npy PRIVATE ../../cli/array.c ../../cli/npy.c ../../cli/output.c)
zl_add_fuzzer(lower zl_lower)
zl_add_fuzzer(image zl_image)
zl_add_fuzzer(code zl_exec)
target_include_directories(fuzz_code PRIVATE "${PROJECT_SOURCE_DIR}/lib")
