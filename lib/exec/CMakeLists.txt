zl_add_part(exec USES code LIBRARIES Threads::Threads ${CMAKE_DL_LIBS} m)
if(ZL_SANITIZE AND CMAKE_C_COMPILER_ID MATCHES Clang) # That check reads the bytes before a kernel's first.
  set_source_files_properties(devices/cpu_workers.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=function)
endif()
