# Nothing calls environment.c, which reads ZL_PROFILE, so a static link is told to keep it.
zl_add_part(profile USES exec LIBRARIES PkgConfig::CJSON LINKER_FLAGS --undefined=zli_profile_from_environment)
