# A sanitized library links only into sanitized programs, and has the sanitizers' symbols.
if(ZL_SANITIZE)
  return()
endif()
zl_add_program_tests(build.symbols test_symbols.py build)
zl_add_program_tests(build.cycles test_cycles.py build)
zl_add_program_tests(build.configure test_configure.py build)
zl_add_program_tests(build.install test_install.py build EXHAUSTIVE "debian or (static and c++)")
zl_add_program_tests(build.sources test_sources.py build)
