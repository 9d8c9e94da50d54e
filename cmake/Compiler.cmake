# The language level, warnings and sanitizers of every target.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# A new compiler's new warning must not stop a user's build. CI turns this on.
set(strict OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE STREQUAL Release)
  set(strict ON)
endif()
option(ZL_WERROR "Treat warnings as errors" ${strict})
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -ffunction-sections -fdata-sections $<$<BOOL:${ZL_WERROR}>:-Werror>)
add_compile_options(-Wno-missing-field-initializers) # A field that is left out is zero, and zero is the default.

if(ZL_SANITIZE)
  add_compile_options(-fsanitize=${ZL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer
                      $<$<NOT:$<CONFIG:Debug>>:-g1>) # Reports need only the lines.
  add_link_options(-fsanitize=${ZL_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
