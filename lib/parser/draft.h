/* A draft is a module that need not have been checked as a whole, and has no text of its own. Its functions'
 * variables and labels may come in any order, and their `locations` are not read. A function or an
 * instruction that came from no text has the offset 0. */
#ifndef ZLI_DRAFT_H
#define ZLI_DRAFT_H

#include "parser/module.h"

/// Copies the version, the target and the size of an address.
void zli_copy_header(struct zl_module *to, const struct zl_module *from);
/// Prints a draft and parses the text, which gives a module like any other.
zl_status zli_draft_finish(const struct zl_module *draft, const char *name, zl_module **module,
                           zl_error **error);

#endif
