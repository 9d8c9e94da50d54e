// Turns the work that is queued, and the compiling that is done, into records.
#ifndef ZLI_PROFILE_OBSERVE_H
#define ZLI_PROFILE_OBSERVE_H

/// Begins to observe, for good. While no profile runs, that is one test for each launch.
void zli_observe_process(void);

#endif
