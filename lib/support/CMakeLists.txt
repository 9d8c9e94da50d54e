# libsupc++, which comes with g++, gives the demangler alone: no C++ library is loaded for it.
zl_add_part(support LIBRARIES Threads::Threads -l:libsupc++.a)
