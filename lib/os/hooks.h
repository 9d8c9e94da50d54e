// What runs when the host forks.
#ifndef ZLI_OS_HOOKS_H
#define ZLI_OS_HOOKS_H

/// Any of the functions may be NULL. A system that cannot fork never calls them.
void zli_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

#endif
