foreach(topic usage compile run npy machine)
  zl_add_pytest(cli.${topic} test_${topic}.py cli sanitized)
endforeach()
zl_add_pytest(cli.chips test_chips.py cli)
