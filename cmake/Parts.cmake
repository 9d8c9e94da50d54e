# Appends to `variable` the files and flags that the libraries stand for, with no target left among them.
function(zl_flatten_libraries variable)
  foreach(library IN LISTS ARGN)
    if(TARGET "${library}")
      get_property(inner TARGET "${library}" PROPERTY INTERFACE_LINK_LIBRARIES)
      zl_flatten_libraries(${variable} ${inner})
    elseif(library MATCHES "^[-/]")
      list(APPEND ${variable} "${library}")
    else()
      list(APPEND ${variable} "-l${library}")
    endif()
  endforeach()
  set(${variable} "${${variable}}" PARENT_SCOPE)
endfunction()

# Sets `variable` to the flag that keeps the archives among the libraries out of what a plug-in exports. Without
# it, two plug-ins that hold zl would call each other's copy. libsupc++ is left alone, since a plug-in in C++ takes
# its exceptions from there and must share them with the host: lib/support/symbol.c hides what zl takes from it.
function(zl_hide_archives variable)
  list(FILTER ARGN INCLUDE REGEX "\\.a$")
  list(FILTER ARGN EXCLUDE REGEX "libsupc")
  list(TRANSFORM ARGN REPLACE "^(.*/|-l:)" "")
  list(JOIN ARGN ":" names)
  set(${variable} "--exclude-libs=${names}" PARENT_SCOPE)
endfunction()

# zl_add_part(NAME [USES parts...] [LIBRARIES targets...] [LINKER_FLAGS flags...] [EXCLUDE regex]) builds the
# calling folder and its subfolders as the static library zl_NAME. A part links only the parts that it names, and all
# go into libzl. The flags are for whatever links the part.
function(zl_add_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "EXCLUDE" "USES;LIBRARIES;LINKER_FLAGS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  if(part_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${part_EXCLUDE}")
  endif()
  list(TRANSFORM part_USES PREPEND zl_)
  add_library(zl_${name} STATIC ${sources})
  add_library(zl::${name} ALIAS zl_${name})
  set_target_properties(zl_${name} PROPERTIES OUTPUT_NAME zl-${name} EXPORT_NAME ${name}
                        ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  target_include_directories(zl_${name} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                             PRIVATE "${PROJECT_SOURCE_DIR}/lib")
  # An installed part names its libraries outright, so that its user has no other package to find.
  set(plain "")
  zl_flatten_libraries(plain ${part_LIBRARIES})
  target_link_libraries(zl_${name} PUBLIC ${part_USES} PRIVATE "$<BUILD_INTERFACE:${part_LIBRARIES}>"
                        INTERFACE "$<INSTALL_INTERFACE:${plain}>")
  zl_hide_archives(hide libzl-${name}.a ${plain})
  list(TRANSFORM part_LINKER_FLAGS PREPEND "-Wl,")
  target_link_options(zl_${name} INTERFACE "LINKER:${hide}" ${part_LINKER_FLAGS})
  set_property(GLOBAL APPEND PROPERTY ZL_PART_FLAGS ${part_LINKER_FLAGS})
  set_property(GLOBAL APPEND PROPERTY ZL_PART_LIBRARIES ${plain})
  set_property(GLOBAL APPEND PROPERTY ZL_PARTS zl_${name})
endfunction()

# lld links LLVM's archives ten times faster than GNU ld.
function(zl_link_with_lld target)
  if(ZL_LLD)
    cmake_path(GET ZL_LLD PARENT_PATH lld_folder)
    target_link_options(${target} PRIVATE -B${lld_folder} -fuse-ld=lld)
  endif()
endfunction()
