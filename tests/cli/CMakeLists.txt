foreach(topic usage compile run npy arguments machine files editing)
  zl_add_program_tests(cli.${topic} test_${topic}.py cli sanitized)
endforeach()
zl_add_program_tests(cli.chips test_chips.py cli)
