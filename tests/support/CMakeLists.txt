zl_add_test(support SOURCES support.c LIBRARIES zl_support)
target_include_directories(test_support PRIVATE "${PROJECT_SOURCE_DIR}/lib")
