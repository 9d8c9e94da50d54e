zl_add_program_tests(passes test_passes.py passes)
