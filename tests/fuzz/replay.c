// Stands in for libFuzzer in an ordinary build: gives each file that is named to the entry, which aborts on a
// fault.
#include "support/file.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int main(int count, char **paths) {
    for (int i = 1; i < count; i++) {
        zli_text input = {0};
        fprintf(stderr, "%s\n", paths[i]);
        if (zli_file_read(paths[i], 1 << 20, &input, NULL)) return 1;
        LLVMFuzzerTestOneInput((const uint8_t *)zli_text_string(&input), input.size);
        zli_text_free(&input);
    }
    return count < 2;
}
