zl_add_test(cache SOURCES test_cache.c LIBRARIES zl::cache)
target_include_directories(test_cache PRIVATE "${PROJECT_SOURCE_DIR}/lib")
