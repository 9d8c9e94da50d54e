# Finds LLVM through llvm-config. Defines the targets zl_llvm (static and hidden, unless ZL_LLVM_SHARED
# is on) and zl_llvm_shared, the programs ZL_CLANG and ZL_LLD of the same release, and the file ZL_LIBCLC.
set(ZL_LLVM_MAJOR 22)
option(ZL_LLVM_SHARED "Link the system's shared libLLVM in place of a private copy" OFF)

string(CONCAT zl_llvm_advice
  "Install it (Debian and Ubuntu: apt-get install llvm-${ZL_LLVM_MAJOR}-dev clang-${ZL_LLVM_MAJOR} "
  "lld-${ZL_LLVM_MAJOR}), or pass -DZL_LLVM_CONFIG=/path/to/llvm-config.")

find_program(ZL_LLVM_CONFIG NAMES llvm-config-${ZL_LLVM_MAJOR} llvm-config
             HINTS /usr/lib/llvm-${ZL_LLVM_MAJOR}/bin)
if(NOT ZL_LLVM_CONFIG OR NOT EXISTS "${ZL_LLVM_CONFIG}")
  message(FATAL_ERROR "zl needs LLVM ${ZL_LLVM_MAJOR}, and found no llvm-config. ${zl_llvm_advice}")
endif()

function(zl_ask_llvm variable)
  execute_process(COMMAND "${ZL_LLVM_CONFIG}" ${ARGN} OUTPUT_VARIABLE answer RESULT_VARIABLE failed
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(failed)
    message(FATAL_ERROR "${ZL_LLVM_CONFIG} ${ARGN} failed, so this LLVM is incomplete. ${zl_llvm_advice}")
  endif()
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${variable} "${answer}" PARENT_SCOPE)
endfunction()

zl_ask_llvm(ZL_LLVM_VERSION --version)
if(ZL_LLVM_VERSION VERSION_LESS ZL_LLVM_MAJOR)
  set(found "${ZL_LLVM_CONFIG}")
  unset(ZL_LLVM_CONFIG CACHE) # Search again once the right one is installed.
  message(FATAL_ERROR
    "zl needs LLVM ${ZL_LLVM_MAJOR}, but ${found} is version ${ZL_LLVM_VERSION}. ${zl_llvm_advice}")
endif()
if(NOT ZL_LLVM_VERSION MATCHES "^${ZL_LLVM_MAJOR}\\.")
  message(WARNING "zl is tested only with LLVM ${ZL_LLVM_MAJOR}, and this is ${ZL_LLVM_VERSION}. "
                  "Run scripts/test --all before you trust its results.")
endif()

zl_ask_llvm(zl_llvm_include --includedir)
zl_ask_llvm(zl_llvm_bin --bindir)
zl_ask_llvm(zl_llvm_lib --libdir)
find_program(ZL_CLANG clang HINTS "${zl_llvm_bin}" NO_DEFAULT_PATH)
find_program(ZL_LLD ld.lld HINTS "${zl_llvm_bin}" NO_DEFAULT_PATH)
if(NOT ZL_CLANG OR NOT EXISTS "${zl_llvm_include}/llvm-c/Core.h")
  message(FATAL_ERROR "zl needs the headers and the clang of LLVM ${ZL_LLVM_MAJOR}. ${zl_llvm_advice}")
endif()

find_file(ZL_LIBCLC nvptx64--.bc HINTS "${zl_llvm_bin}/.." PATH_SUFFIXES share/clc lib/clc)
if(NOT ZL_LIBCLC)
  message(FATAL_ERROR "zl needs libclc for its maths library. Install it (Debian and Ubuntu: apt-get install "
                      "libclc-${ZL_LLVM_MAJOR}), or pass -DZL_LIBCLC=/path/to/nvptx64--.bc.")
endif()

add_library(zl_llvm_shared INTERFACE)
target_include_directories(zl_llvm_shared SYSTEM INTERFACE "${zl_llvm_include}")
find_library(ZL_LLVM_LIBRARY NAMES LLVM-${ZL_LLVM_MAJOR} LLVM HINTS "${zl_llvm_lib}" NO_DEFAULT_PATH)
target_link_libraries(zl_llvm_shared INTERFACE "${ZL_LLVM_LIBRARY}")

add_library(zl_llvm INTERFACE)
if(ZL_LLVM_SHARED)
  target_link_libraries(zl_llvm INTERFACE zl_llvm_shared)
else()
  zl_ask_llvm(zl_llvm_archives --link-static --libfiles amdgpucodegen amdgpuasmparser x86codegen x86asmparser
              amdgpudisassembler x86disassembler nvptxcodegen passes irreader bitwriter linker)
  list(FILTER zl_llvm_archives EXCLUDE REGEX "Polly")
  pkg_check_modules(ZL_COMPRESSION REQUIRED IMPORTED_TARGET zlib libzstd)
  target_include_directories(zl_llvm SYSTEM INTERFACE "${zl_llvm_include}")
  # A private libstdc++ too: with the system's loaded first, a HIP runtime that needs a newer one won't open.
  target_link_libraries(zl_llvm INTERFACE ${zl_llvm_archives} PkgConfig::ZL_COMPRESSION -l:libstdc++.a m
                        ${CMAKE_DL_LIBS} Threads::Threads)
endif()
