// A doubly linked list whose links lie in its items, so it never allocates. All zero is an empty list. The
// macros evaluate their arguments more than once.
#ifndef ZLI_LIST_H
#define ZLI_LIST_H

#include <stddef.h>

// NOLINTBEGIN(bugprone-macro-parentheses): a type and a member's name cannot have them.
#define ZLI_LIST(type)                                                                                       \
    struct {                                                                                                 \
        type *first, *last;                                                                                  \
    }
#define ZLI_LINK(type)                                                                                       \
    struct {                                                                                                 \
        type *previous, *next;                                                                               \
    }

#define ZLI_LIST_APPEND(list, item, link)                                                                    \
    do {                                                                                                     \
        (item)->link.previous = (list)->last;                                                                \
        (item)->link.next = NULL;                                                                            \
        *((list)->last ? &(list)->last->link.next : &(list)->first) = (item);                                \
        (list)->last = (item);                                                                               \
    } while (0)

#define ZLI_LIST_PREPEND(list, item, link)                                                                   \
    do {                                                                                                     \
        (item)->link.previous = NULL;                                                                        \
        (item)->link.next = (list)->first;                                                                   \
        *((list)->first ? &(list)->first->link.previous : &(list)->last) = (item);                           \
        (list)->first = (item);                                                                              \
    } while (0)

#define ZLI_LIST_REMOVE(list, item, link)                                                                    \
    do {                                                                                                     \
        *((item)->link.previous ? &(item)->link.previous->link.next : &(list)->first) = (item)->link.next;   \
        *((item)->link.next ? &(item)->link.next->link.previous : &(list)->last) = (item)->link.previous;    \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)

#endif
