# The compiled parts of the benchmarks. bench/run builds them when a row needs them.
add_executable(bench_stages EXCLUDE_FROM_ALL c/stages.c)
target_link_libraries(bench_stages PRIVATE zl)

add_library(bench_idle_hip SHARED EXCLUDE_FROM_ALL c/idle_hip.c)
target_link_options(bench_idle_hip PRIVATE LINKER:--no-as-needed)
target_link_libraries(bench_idle_hip PRIVATE zl_sim)

add_executable(bench_launch EXCLUDE_FROM_ALL c/launch.c)
target_link_libraries(bench_launch PRIVATE zl bench_idle_hip)

add_executable(bench_replay EXCLUDE_FROM_ALL c/replay.c)
target_link_libraries(bench_replay PRIVATE zl)
add_dependencies(bench_replay bench_idle_hip)

# It links LLVM as libzl does, since a shared LLVM is slower than a static one.
add_library(bench_llvm SHARED EXCLUDE_FROM_ALL c/llvm.c)
target_link_libraries(bench_llvm PRIVATE zl_llvm)
get_target_property(linker zl LINK_OPTIONS)
list(FILTER linker EXCLUDE REGEX version-script)
target_link_options(bench_llvm PRIVATE ${linker} LINKER:--exclude-libs,ALL)
