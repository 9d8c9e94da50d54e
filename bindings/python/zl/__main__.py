"""`python -m zl` is the zl command."""

from _zl_native import main

main()
