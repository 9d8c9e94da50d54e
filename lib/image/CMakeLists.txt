pkg_check_modules(UNPACK REQUIRED IMPORTED_TARGET GLOBAL liblz4 libzstd)
zl_add_part(image USES support parser LIBRARIES PkgConfig::UNPACK)
