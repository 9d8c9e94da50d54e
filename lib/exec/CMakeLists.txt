zl_add_part(exec USES code LIBRARIES Threads::Threads ${CMAKE_DL_LIBS} m)
