// Stands in for libFuzzer where random bytes are good inputs as they are.
// Usage: PROGRAM FIRST_SEED COUNT
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int main(int count, char **arguments) {
    if (count != 3) return EXIT_FAILURE;
    unsigned long first = strtoul(arguments[1], NULL, 10), runs = strtoul(arguments[2], NULL, 10);
    for (unsigned long seed = first; seed < first + runs; seed++) {
        unsigned short state[3] = {(unsigned short)seed, (unsigned short)(seed >> 16), 1};
        uint8_t data[2048];
        for (size_t i = 0; i < sizeof data; i++) data[i] = (uint8_t)(nrand48(state) >> 16);
        LLVMFuzzerTestOneInput(data, sizeof data);
    }
    printf("%lu inputs\n", runs);
    return runs ? EXIT_SUCCESS : EXIT_FAILURE;
}
