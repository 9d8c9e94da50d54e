/* The maths library: libdevice's __nv_* functions, as PTX that the build makes from functions/. A module that
 * calls some and does not define them is linked with the text of those alone. */
#ifndef ZLI_MATH_LIBRARY_H
#define ZLI_MATH_LIBRARY_H

#include "parser/module.h"

/// Gives a new owner of `module` itself if it needs nothing of the library, as is so once it is linked.
zl_status zli_link_math(const zl_module *module, zl_module **linked, zl_error **error);

/// It tells so after a linked module has been printed and parsed again, too.
bool zli_is_from_math_library(const zli_function *function);

#endif
