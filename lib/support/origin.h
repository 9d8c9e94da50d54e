/* PTX that was made from LLVM IR or by editing has comments that say where each part came from, and errors
 * name that place instead of the PTX's own. They only count in a text that has the first as its first line.
 *
 *     // zl.origins
 *     // zl.in kernel.cu                    the file from here on; if empty, the text's own name
 *     // zl.at 12:3 %y = fadd float %x, %x  the line, the column, and the line's text
 *
 * Where a source has no lines, as bitcode has none, the line is 0 and the text says where in words. What no
 * comment covers keeps its own place.
 *
 * lib/lower/import and lib/parser/draft.c write them, and lib/parser/source.c reads them. */
#ifndef ZLI_ORIGIN_H
#define ZLI_ORIGIN_H

#define ZLI_ORIGIN_START "// zl.origins\n"
#define ZLI_ORIGIN_PREFIX "// zl."
#define ZLI_ORIGIN_FILE ZLI_ORIGIN_PREFIX "in "
#define ZLI_ORIGIN_LINE ZLI_ORIGIN_PREFIX "at "

#endif
