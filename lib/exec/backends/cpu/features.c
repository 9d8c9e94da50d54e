// What this processor offers, by LLVM's names for the features that its code generator uses unasked.
#include "exec/backends/cpu/cpu.h"

#include "exec/device/machine.h"
#include "support/memory.h"

#include <cpuid.h>
#include <stdio.h>
#include <string.h>

enum { EAX, EBX, ECX, EDX };
enum { YMM = 0x6, ZMM = 0xe6, APX = 1 << 19 }; // The registers that the system must be saving, in XCR0.

static const struct feature {
    char name[20];
    uint32_t leaf;
    uint8_t subleaf, word, bit;
    uint32_t state;
} features[] = {
    {"sse3", 1, 0, ECX, 0, 0},
    {"pclmul", 1, 0, ECX, 1, 0},
    {"ssse3", 1, 0, ECX, 9, 0},
    {"fma", 1, 0, ECX, 12, YMM},
    {"cx16", 1, 0, ECX, 13, 0},
    {"sse4.1", 1, 0, ECX, 19, 0},
    {"sse4.2", 1, 0, ECX, 20, 0},
    {"crc32", 1, 0, ECX, 20, 0},
    {"movbe", 1, 0, ECX, 22, 0},
    {"popcnt", 1, 0, ECX, 23, 0},
    {"avx", 1, 0, ECX, 28, YMM},
    {"f16c", 1, 0, ECX, 29, YMM},
    {"bmi", 7, 0, EBX, 3, 0},
    {"avx2", 7, 0, EBX, 5, YMM},
    {"bmi2", 7, 0, EBX, 8, 0},
    {"avx512f", 7, 0, EBX, 16, ZMM},
    {"avx512dq", 7, 0, EBX, 17, ZMM},
    {"adx", 7, 0, EBX, 19, 0},
    {"avx512ifma", 7, 0, EBX, 21, ZMM},
    {"avx512cd", 7, 0, EBX, 28, ZMM},
    {"avx512bw", 7, 0, EBX, 30, ZMM},
    {"avx512vl", 7, 0, EBX, 31, ZMM},
    {"avx512vbmi", 7, 0, ECX, 1, ZMM},
    {"avx512vbmi2", 7, 0, ECX, 6, ZMM},
    {"gfni", 7, 0, ECX, 8, 0},
    {"vpclmulqdq", 7, 0, ECX, 10, YMM},
    {"avx512vnni", 7, 0, ECX, 11, ZMM},
    {"avx512bitalg", 7, 0, ECX, 12, ZMM},
    {"avx512vpopcntdq", 7, 0, ECX, 14, ZMM},
    {"avx512fp16", 7, 0, EDX, 23, ZMM},
    {"raoint", 7, 1, EAX, 3, 0},
    {"avxvnni", 7, 1, EAX, 4, YMM},
    {"avx512bf16", 7, 1, EAX, 5, ZMM},
    {"cmpccxadd", 7, 1, EAX, 7, 0},
    {"avxifma", 7, 1, EAX, 23, YMM},
    {"avxvnniint8", 7, 1, EDX, 4, YMM},
    {"avxneconvert", 7, 1, EDX, 5, YMM},
    {"avxvnniint16", 7, 1, EDX, 10, YMM},
    {"avx10.1", 7, 1, EDX, 19, ZMM},
    {"egpr", 7, 1, EDX, 21, APX},
    {"sahf", 0x80000001, 0, ECX, 0, 0},
    {"lzcnt", 0x80000001, 0, ECX, 5, 0},
    {"sse4a", 0x80000001, 0, ECX, 6, 0},
    {"prfchw", 0x80000001, 0, ECX, 8, 0},
    {"xop", 0x80000001, 0, ECX, 11, YMM},
    {"fma4", 0x80000001, 0, ECX, 16, YMM},
    {"tbm", 0x80000001, 0, ECX, 21, 0},
};
_Static_assert(ZLI_COUNT(features) <= 64, "one bit a feature");

static zli_once asked; // In a virtual machine each question takes microseconds.
static uint64_t present;
static uint32_t model;

static void ask(void) {
    unsigned words[4] = {0}, state = 0, high;
    __get_cpuid(1, &words[EAX], &words[EBX], &words[ECX], &words[EDX]);
    model = words[EAX];
    if (words[ECX] & bit_OSXSAVE) __asm__("xgetbv" : "=a"(state), "=d"(high) : "c"(0));
    for (size_t i = 0; i < ZLI_COUNT(features); i++) {
        const struct feature *each = &features[i];
        if (i && (each->leaf != each[-1].leaf || each->subleaf != each[-1].subleaf) &&
            !__get_cpuid_count(each->leaf, each->subleaf, &words[EAX], &words[EBX], &words[ECX], &words[EDX]))
            memset(words, 0, sizeof words);
        if (words[each->word] >> each->bit & 1 && (state & each->state) == each->state) present |= 1ULL << i;
    }
}

void zli_cpu_identity(uint64_t identity[2]) {
    zli_run_once(&asked, ask);
    identity[0] = model;
    identity[1] = present;
}

void zli_cpu_product(char name[49]) {
    unsigned words[13] = {0};
    for (size_t i = 0; i < 3; i++)
        __get_cpuid(0x80000002 + (unsigned)i, &words[4 * i], &words[4 * i + 1], &words[4 * i + 2],
                    &words[4 * i + 3]);
    const char *brand = (const char *)words;
    brand += strspn(brand, " ");
    int length = (int)strlen(brand);
    while (length && brand[length - 1] == ' ') length--;
    snprintf(name, 49, "%.*s", length ? length : 48, length ? brand : "x86-64");
}

// Of the objects that can run, the one that uses the most features is best. A later release may name a
// feature that this one cannot test for.
unsigned zli_cpu_rank(const zl_device *device, const zli_object *object, zli_text *lacking) {
    (void)device;
    if (!zli_is_for_cpu(object)) return 0;
    zli_run_once(&asked, ask);
    unsigned rank = 1;
    for (const char *at = object->features; at && (at = strchr(at, '+'));) {
        size_t length = strcspn(++at, ","), i = 0;
        while (i < ZLI_COUNT(features) &&
               (strlen(features[i].name) != length || memcmp(features[i].name, at, length) != 0))
            i++;
        if (i == ZLI_COUNT(features) || !(present >> i & 1)) {
            if (lacking) zli_text_format(lacking, " with %.*s", (int)zli_min(length, 100), at);
            return 0;
        }
        rank++;
    }
    return rank;
}
