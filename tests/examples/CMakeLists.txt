zl_add_program_tests(examples test_examples.py examples sanitized)
