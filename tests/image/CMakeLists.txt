zl_add_test(image SOURCES test_image.c LIBRARIES zl_image PkgConfig::UNPACK)
zl_add_program_tests(image.nvcc test_nvcc.py cli)
