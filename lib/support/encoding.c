#include "support/encoding.h"

#include <string.h>

void zli_end_lines_alike(char *text, size_t size) {
    for (char *at = text; (at = memchr(at, '\r', size - (size_t)(at - text)));) {
        size_t count = 1;
        while (at[count] == '\r') count++;
        if (at[count] != '\n') memset(at, '\n', count);
        at += count;
    }
}
