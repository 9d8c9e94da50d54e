find_path(ZL_XXHASH_INCLUDE xxhash.h)
if(NOT ZL_XXHASH_INCLUDE)
  message(FATAL_ERROR "xxhash.h was not found. On Debian: apt install libxxhash-dev")
endif()
# libsupc++, which comes with g++, gives the demangler alone: no C++ library is loaded for it.
zl_add_part(support USES os LIBRARIES -l:libsupc++.a)
target_include_directories(zl_support SYSTEM PRIVATE "${ZL_XXHASH_INCLUDE}") # Only its header is used.
