// What every file of a stand-in library needs.
#ifndef ZLI_COMMON_EXPORT_H
#define ZLI_COMMON_EXPORT_H

#define EXPORT __attribute__((visibility("default")))
#define COUNT(array) (sizeof(array) / sizeof *(array))

#endif
