zl_add_device_test(jit zl::zl)
