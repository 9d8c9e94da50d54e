zl_add_part(os LIBRARIES Threads::Threads ${CMAKE_DL_LIBS})
