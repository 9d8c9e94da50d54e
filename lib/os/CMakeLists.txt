zl_add_part(os LIBRARIES Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(zl_os PRIVATE _GNU_SOURCE)
target_compile_options(zl_os PRIVATE $<$<CONFIG:Release>:-Os>) # Its time is the system's.
