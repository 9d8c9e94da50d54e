# The drop-in CUDA libraries and the tools that `zl exec` puts in front of a program. They live in a folder of
# their own, in the build and when installed, so that they never shadow NVIDIA's.
include(GNUInstallDirs)
set(built "${PROJECT_BINARY_DIR}/compat")
set(installed "${CMAKE_INSTALL_LIBDIR}/zl/compat")

# zl_add_drop_in(TARGET NAME VERSION files...) builds libNAME.so.VERSION.
function(zl_add_drop_in target name version)
  add_library(${target} SHARED ${ARGN})
  target_include_directories(${target} PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                        LIBRARY_OUTPUT_DIRECTORY "${built}" BUILD_RPATH_USE_ORIGIN ON
                        INSTALL_RPATH "$ORIGIN;$ORIGIN/../..")
  install(TARGETS ${target} LIBRARY DESTINATION "${installed}")
endfunction()

file(GLOB driver_sources CONFIGURE_DEPENDS driver/*.c)
zl_add_drop_in(zl_compat_cuda cuda 1 ${driver_sources})
target_link_libraries(zl_compat_cuda PRIVATE zl::zl Threads::Threads)
