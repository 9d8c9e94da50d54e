// A kernel's arguments as zl run takes them: numbers, arrays and structs, spelled as words.
#ifndef ZL_CLI_ARGUMENTS_H
#define ZL_CLI_ARGUMENTS_H

#include "array.h"

typedef struct buffer {
    char *name;      // As the line gave it, or "argN".
    char *path;      // The file that it was read from, or NULL.
    size_t position; // Of its argument, or SIZE_MAX for a module variable.
    array values;
    void *address; // On the device.
    bool changed;
} buffer;

typedef struct arguments {
    zl_device *device;
    unsigned char *packed;
    buffer *buffers;
    size_t buffer_count;
} arguments;

/// Packs `words` for the kernel, and puts their arrays and each NAME=... of `variables` on the device. Free
/// `made` after a failure too.
bool arguments_make(const zl_kernel *kernel, string_list words, string_list variables, arguments *made);
/// Finds an array by the first `length` bytes of `name`, or says that there is none and gives NULL.
const buffer *arguments_find(const arguments *made, const char *name, size_t length);
/// Copies the arrays back, and notes which have changed.
bool arguments_fetch(arguments *made);
void arguments_free(arguments *made);

#endif
