zl_add_pytest(examples test_examples.py examples sanitized)
