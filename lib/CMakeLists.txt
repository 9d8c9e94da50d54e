# libzl.so is all the parts, with only the public names exported.
include(CheckLinkerFlag)
# Only lib/os may see more of the C library than ISO C declares.
get_directory_property(definitions COMPILE_DEFINITIONS)
list(REMOVE_ITEM definitions _GNU_SOURCE)
set_directory_properties(PROPERTIES COMPILE_DEFINITIONS "${definitions}")

set(wanted os support parser code cache lower exec profile image jit source)
if(ZL_LAUNCH_ONLY)
  set(wanted os support code exec)
endif()
foreach(part IN LISTS wanted)
  add_subdirectory(${part})
endforeach()
get_property(parts GLOBAL PROPERTY ZL_PARTS)
if(ZL_LAUNCH_ONLY) # Without the parser and the lowering, these run mostly when code is opened.
  target_compile_options(zl_support PRIVATE $<$<CONFIG:Release>:-O2>)
  target_compile_options(zl_os PRIVATE $<$<CONFIG:Release>:-Os>)
  target_compile_options(zl_code PRIVATE $<$<CONFIG:Release>:-Os>)
  # Tables for unwinding would be an eighth of the library. With -g, a debugger gets its own.
  foreach(part IN LISTS parts)
    target_compile_options(${part} PRIVATE $<$<CONFIG:Release>:-fno-asynchronous-unwind-tables>)
  endforeach()
endif()

add_library(zl SHARED)
add_library(zl::zl ALIAS zl)
foreach(part IN LISTS parts)
  target_sources(zl PRIVATE "$<FILTER:$<TARGET_OBJECTS:${part}>,EXCLUDE,/driver/exit.c>")
endforeach()
if(NOT ZL_LLVM_SHARED AND NOT ZL_LAUNCH_ONLY)
  target_sources(zl PRIVATE lower/driver/exit.c)
  target_compile_definitions(zl PRIVATE ZLI_IN_LIBZL)
  target_include_directories(zl PRIVATE .)
endif()
target_link_libraries(zl PRIVATE ${parts})
target_include_directories(zl PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_options(zl PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/zl.map" LINKER:--gc-sections
                    LINKER:--as-needed LINKER:-z,nodelete)
# LLVM's archives bring megabytes of DWARF 5, on which valgrind 3.19 gives up.
if(NOT ZL_SANITIZE)
  target_link_options(zl PRIVATE $<$<CONFIG:Release,MinSizeRel>:LINKER:--strip-debug>)
endif()
check_linker_flag(C LINKER:--undefined-version ZL_LINKER_SKIPS_VERSIONS)
if(ZL_LAUNCH_ONLY AND ZL_LINKER_SKIPS_VERSIONS) # zl.map also names the functions that this build lacks.
  target_link_options(zl PRIVATE LINKER:--undefined-version)
endif()
set_target_properties(zl PROPERTIES ZL_IS_LIBZL ON VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
                      LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/zl.map")
zl_link_with_lld(zl)

add_library(zl_static INTERFACE)
add_library(zl::static ALIAS zl_static)
set_target_properties(zl_static PROPERTIES EXPORT_NAME static)
target_link_libraries(zl_static INTERFACE ${parts})

# Isolation runs this program, which loads the libzl.so beside it, for static hosts too.
if(NOT ZL_LAUNCH_ONLY)
  add_executable(zl_worker worker.c)
  target_include_directories(zl_worker PRIVATE .)
  if(ZL_SANITIZE)
    target_compile_definitions(zl_worker PRIVATE ZLI_SANITIZED)
  endif()
  target_link_libraries(zl_worker PRIVATE zl_os)
  set_target_properties(zl_worker PROPERTIES OUTPUT_NAME zl-worker RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  add_dependencies(zl zl_worker)
  add_dependencies(zl_static zl)
  add_subdirectory(ops)
endif()
