# zl_add_part(NAME [USES parts...] [LIBRARIES targets...] [EXCLUDE regex]) builds the calling folder and its
# subfolders as the static library zl_NAME. A part links only the parts that it names, and all go into libzl.
function(zl_add_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "EXCLUDE" "USES;LIBRARIES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  if(part_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${part_EXCLUDE}")
  endif()
  list(TRANSFORM part_USES PREPEND zl_)
  add_library(zl_${name} STATIC ${sources})
  add_library(zl::${name} ALIAS zl_${name})
  set_target_properties(zl_${name} PROPERTIES OUTPUT_NAME zl-${name}
                        ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  target_include_directories(zl_${name} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                             PRIVATE "${PROJECT_SOURCE_DIR}/lib")
  target_link_libraries(zl_${name} PUBLIC ${part_USES} PRIVATE ${part_LIBRARIES})
  set_property(GLOBAL APPEND PROPERTY ZL_PARTS zl_${name})
endfunction()
