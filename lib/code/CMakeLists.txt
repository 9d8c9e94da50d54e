pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET GLOBAL libcjson)
find_path(ZL_XXHASH_INCLUDE xxhash.h)
if(NOT ZL_XXHASH_INCLUDE)
  message(FATAL_ERROR "xxhash.h was not found. On Debian: apt install libxxhash-dev")
endif()
zl_add_part(code USES support LIBRARIES PkgConfig::CJSON)
target_include_directories(zl_code SYSTEM PRIVATE "${ZL_XXHASH_INCLUDE}") # Only its header is used.
