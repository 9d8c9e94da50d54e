// The text of prelude.cuh and prelude-math.cuh, which the build turns into this array.
#ifndef ZLI_PRELUDE_H
#define ZLI_PRELUDE_H

extern const char zli_prelude[];

#endif
