pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET GLOBAL libcjson)
zl_add_part(code USES support LIBRARIES PkgConfig::CJSON)
