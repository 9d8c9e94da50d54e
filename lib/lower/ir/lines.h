/* Line tables. Passes move code between functions, which LLVM's rules for debug information forbid. So no
 * function has a DISubprogram while they run, and an instruction's location is only a tag. Just before the IR
 * leaves, zli_settle_lines makes proper debug information of the tags. */
#ifndef ZLI_LINES_H
#define ZLI_LINES_H

#include "lower/ir/builder.h"

/// What is built from now on comes from ir->instruction, or else from the head of ir->function. With neither,
/// or with no line that the options ask for, it comes from nowhere.
void zli_tag_lines(builder *ir);
/// What is built from now on comes from the same line as `instruction`.
void zli_follow_line(builder *ir, value instruction);
bool zli_has_lines(builder *ir);
/// Replaces all of the module's debug information by a line table. PTX can hold only `directives`.
void zli_settle_lines(builder *ir, bool directives);

#endif
