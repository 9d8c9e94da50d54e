// The property that tests and the fuzzer hold every module to: printed and parsed again, it is the same.
#ifndef COMPARE_H
#define COMPARE_H

#include "zl/parse.h"

/// NULL if the modules are the same, or else the first kind of thing that differs. Places in the text do not
/// count, and a name inside a function may have gained a suffix.
const char *module_difference(const zl_module *a, const zl_module *b);
/// NULL if the module survives printing. Otherwise it says why, and shows the printed text on stderr.
const char *round_trip_fault(const zl_module *module);

#endif
