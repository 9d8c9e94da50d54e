zl_add_part(exec USES code LIBRARIES m)
# Unrolling and cloning gain the host's half nothing, and it is most of the launch-only library.
target_compile_options(zl_exec PRIVATE $<$<CONFIG:Release>:-O2>)
