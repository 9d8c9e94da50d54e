# What cmake --install and CPack put in place, and the files by which other builds find zl. Every path in them
# is relative, so an installed tree can be moved.
include(CMakePackageConfigHelpers)
get_property(parts GLOBAL PROPERTY ZL_PARTS)

install(TARGETS zl EXPORT zl INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
if(ZL_LAUNCH_ONLY)
  install(FILES include/zl/code.h include/zl/common.h include/zl/cover.h include/zl/diagnose.h
                include/zl/graph.h include/zl/launch.h include/zl/memory.h include/zl/tensor.h include/zl/texture.h
          DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/zl")
else()
  install(DIRECTORY include/zl TYPE INCLUDE)
  install(TARGETS zl_ops EXPORT zl INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(TARGETS zl_worker RUNTIME DESTINATION "${CMAKE_INSTALL_LIBDIR}")
endif()
install(DIRECTORY docs/ TYPE DOC) # The headers point to these pages.
install(FILES LICENSE TYPE DOC)
if(ZL_BUILD_TOOLS)
  file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  set_target_properties(zl_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  install(TARGETS zl_cli)
endif()

# zl_write_pkg_config(NAME LIBS) writes NAME.pc twice: to be installed, and for use from the build folder.
function(zl_write_pkg_config pc_name pc_libs)
  file(RELATIVE_PATH to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
  string(REGEX REPLACE "/$" "" pc_prefix "\${pcfiledir}/${to_prefix}")
  set(pc_libdir "\${prefix}")
  set(pc_includedir "\${prefix}")
  cmake_path(APPEND pc_libdir "${CMAKE_INSTALL_LIBDIR}")
  cmake_path(APPEND pc_includedir "${CMAKE_INSTALL_INCLUDEDIR}")
  configure_file(cmake/zl.pc.in install/${pc_name}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/install/${pc_name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

  set(pc_prefix "${PROJECT_SOURCE_DIR}")
  set(pc_libdir "${PROJECT_BINARY_DIR}")
  set(pc_includedir "\${prefix}/include")
  configure_file(cmake/zl.pc.in ${pc_name}.pc @ONLY)
endfunction()

# With the run path, a program starts wherever zl was installed, with no LD_LIBRARY_PATH.
zl_write_pkg_config(zl "-Wl,-rpath,\${libdir} -lzl")
if(NOT ZL_LAUNCH_ONLY)
  zl_write_pkg_config(zl-ops "-Wl,-rpath,\${libdir} -lzl-ops -lzl")
endif()

# The static parts name the libraries of the machine that built them, so they stay out of a wheel.
if(NOT SKBUILD)
  install(TARGETS ${parts} zl_static EXPORT zl INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  get_property(libraries GLOBAL PROPERTY ZL_PART_LIBRARIES)
  get_property(linker_flags GLOBAL PROPERTY ZL_PART_FLAGS)
  list(REVERSE parts)
  list(TRANSFORM parts REPLACE "^zl_(.*)" "libzl-\\1.a" OUTPUT_VARIABLE archives)
  zl_hide_archives(hide ${archives} ${libraries})
  list(TRANSFORM parts REPLACE "^zl_" "-lzl-")
  string(JOIN " " flags ${parts} ${libraries} "-Wl,${hide}" ${linker_flags})
  if(NOT ZL_LAUNCH_ONLY)
    string(PREPEND flags "-Wl,-rpath,\${libdir} ") # By which the host finds zl-worker.
  endif()
  zl_write_pkg_config(zl-static "${flags}")
endif()

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/zl")
write_basic_package_version_file(install/zlConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT zl NAMESPACE zl:: FILE zlConfig.cmake DESTINATION "${package_folder}")
install(FILES "${PROJECT_BINARY_DIR}/install/zlConfigVersion.cmake" DESTINATION "${package_folder}")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The zl project" CACHE STRING "The maintainer that the .deb names")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS clang)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "zl translates PTX into code for AMD GPUs and for the CPU, and launches it.")
  include(CPack)
endif()
