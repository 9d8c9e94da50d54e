if(ZL_LLVM_SHARED)
  zl_add_part(lower USES parser code LIBRARIES zl_llvm EXCLUDE "/lower/((targets/[a-z]+/)?runtime/|driver/exit.c$)")
  target_compile_definitions(zl_lower PRIVATE ZLI_LLVM_SHARED)
else()
  zl_add_part(lower USES parser code LIBRARIES zl_llvm EXCLUDE "/lower/((targets/[a-z]+/)?runtime/|driver/shared_exit.c$)"
              LINKER_FLAGS --wrap=__cxa_atexit --undefined=__wrap___cxa_atexit) # See driver/exit.c.
endif()

# A host that holds this part finds zl-worker by its run path. libzl.so has it in its own folder.
cmake_path(IS_ABSOLUTE CMAKE_INSTALL_LIBDIR is_absolute)
set(installed "$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}")
if(is_absolute)
  set(installed "${CMAKE_INSTALL_LIBDIR}")
endif()
target_link_options(zl_lower INTERFACE "$<INSTALL_INTERFACE:LINKER:-rpath,${installed}>"
  "$<BUILD_INTERFACE:$<$<NOT:$<BOOL:$<TARGET_PROPERTY:ZL_IS_LIBZL>>>:LINKER:-rpath,${PROJECT_BINARY_DIR}>>")

# A worker serves only a host with the same stamp.
file(GLOB_RECURSE stamped CONFIGURE_DEPENDS * ../abi/* ../code/* ../parser/* ../support/*)
add_custom_command(
  OUTPUT stamp.c DEPENDS ${stamped} VERBATIM
  COMMAND "${CMAKE_COMMAND}" -DOUTPUT=stamp.c -DSEED=${PROJECT_VERSION}-${ZL_LLVM_VERSION} "-DFILES=${stamped}"
          -P "${PROJECT_SOURCE_DIR}/cmake/Stamp.cmake")
target_sources(zl_lower PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/stamp.c")

# The device-side C becomes bitcode for each target, and is put into the library.
set(flags_amdgpu --target=amdgcn-amd-amdhsa -nogpulib -Xclang -mcode-object-version=none)
set(flags_cpu --target=x86_64-unknown-linux-gnu -fPIC -fno-stack-protector -fno-asynchronous-unwind-tables)
# Without a CUDA toolkit clang assumes a PTX too old for sm_70.
set(flags_nvptx --target=nvptx64-nvidia-cuda -march=sm_70 -nogpulib -Xclang -target-feature -Xclang +ptx85)
file(GLOB runtime_headers CONFIGURE_DEPENDS runtime/*.h ../abi/*)
set(tables "")
set(definitions "")
foreach(family amdgpu cpu nvptx)
  string(APPEND tables "const zli_bitcode zli_${family}_bitcode[] = {\n")
  file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.c targets/${family}/runtime/*.c)
  foreach(source IN LISTS runtime_sources)
    cmake_path(GET source STEM name)
    set(symbol zli_bitcode_${name}_${family})
    set(bitcode "${CMAKE_CURRENT_BINARY_DIR}/${name}-${family}.bc")
    add_custom_command(
      OUTPUT "${bitcode}" DEPENDS "${source}" ${runtime_headers} VERBATIM
      COMMAND "${ZL_CLANG}" ${flags_${family}} -std=c11 -O2 -ffreestanding -ffp-contract=off -fno-math-errno -fno-ident
              -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -Wall -Wextra $<$<BOOL:${ZL_WERROR}>:-Werror>
              -I "${PROJECT_SOURCE_DIR}/lib" -emit-llvm -c "${source}" -o "${bitcode}" COMMAND_EXPAND_LISTS)
    list(APPEND bitcode_files "${bitcode}")
    string(APPEND definitions "EMBED(${symbol}, \"${bitcode}\");\n")
    string(APPEND tables "    {\"zli_${name}_\", ${symbol}, ${symbol}_end},\n")
  endforeach()
  string(APPEND tables "    {0},\n};\n")
endforeach()

# The maths library becomes PTX, with what it calls of libclc inlined. It has no instruction newer than sm_35's.
file(GLOB math_sources CONFIGURE_DEPENDS math/functions/*)
set(math_ptx "${CMAKE_CURRENT_BINARY_DIR}/math.ptx")
add_custom_command(
  OUTPUT "${math_ptx}" DEPENDS ${math_sources} math/trim.cmake "${ZL_LIBCLC}" VERBATIM COMMAND_EXPAND_LISTS
  COMMAND "${ZL_CLANG}" --target=nvptx64-nvidia-cuda -march=sm_50 -nogpulib --cuda-path=/nonexistent -std=c++20 -O2
          -ffreestanding -fno-exceptions -fno-math-errno -ffp-contract=on -fno-vectorize -fno-slp-vectorize
          -fno-verbose-asm -Wall -Wextra $<$<BOOL:${ZL_WERROR}>:-Werror> -Wno-override-module
          -mllvm -inline-threshold=100000 -mllvm -inline-cold-callsite-threshold=100000
          -Xclang -mlink-builtin-bitcode -Xclang "${ZL_LIBCLC}"
          -S "${CMAKE_CURRENT_SOURCE_DIR}/math/functions/all.cpp" -o "${math_ptx}.whole"
  COMMAND "${CMAKE_COMMAND}" "-DINPUT=${math_ptx}.whole" "-DOUTPUT=${math_ptx}"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/math/trim.cmake")
list(APPEND bitcode_files "${math_ptx}")
string(APPEND definitions "EMBED(zli_math_ptx, \"${math_ptx}\");\n")
string(APPEND tables "const zli_bitcode zli_math_library = {\"__nv_\", zli_math_ptx, zli_math_ptx_end};\n")

configure_file(runtime/bitcode.c.in runtime_bitcode.c @ONLY)
target_sources(zl_lower PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/runtime_bitcode.c")
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/runtime_bitcode.c" PROPERTIES OBJECT_DEPENDS "${bitcode_files}")
