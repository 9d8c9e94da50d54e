// What runs when the host forks or exits.
#ifndef ZLI_OS_HOOKS_H
#define ZLI_OS_HOOKS_H

/// Any of the functions may be NULL. A system that cannot fork never calls them.
void zli_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));
/// Runs the function before every exit handler, if the main thread both makes this call and exits.
void zli_before_main_thread_exits(void (*function)(void *unused));

#endif
