zl_add_part(exec USES code LIBRARIES m)
# This part is most of the launch-only library. Unrolling and cloning gain it nothing, and only the files that
# every launch or allocation runs through are compiled for speed.
file(GLOB_RECURSE seldom_run *.c)
set(hot launch variant gpu hip plan python stream callback interrupt table pool copy
        "cpu/(blocks|memory|queue|workers)" "check/(events|shadow|order|unwritten|bounds|store)")
list(JOIN hot "|" hot)
list(FILTER seldom_run EXCLUDE REGEX "/(${hot})\\.c$")
target_compile_options(zl_exec PRIVATE $<$<CONFIG:Release>:-O2>)
set_source_files_properties(${seldom_run} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
