// Memory for shadows. Its slabs double, and the large ones are huge pages, since faults would cost most else.
#include "exec/check/watcher.h"

#include "os/pages.h"
#include "support/memory.h"

#include <string.h>

enum { FIRST_BYTES = 32 << 10, MAPPED_BYTES = 2 << 20, LARGEST_BYTES = 32 << 20, ALIGNMENT = 16 };

typedef struct slab {
    struct slab *next;
    zli_pages pages;
    bool is_mapped;
} slab;

static void free_slabs(slab *first) {
    for (slab *each = first, *next; each; each = next) {
        next = each->next;
        if (each->is_mapped)
            zli_pages_unmap(&each->pages);
        else
            free(each->pages.start);
        free(each);
    }
}

static bool grow(store *of, size_t wanted) {
    size_t bytes = of->slabs ? zli_min(2 * of->slabs->pages.bytes, LARGEST_BYTES) : FIRST_BYTES;
    bytes = zli_max(bytes, zli_align(wanted, ZLI_PAGE_BYTES));
    slab *made = zli_calloc(1, sizeof *made);
    if (!made) return false;
    made->is_mapped = bytes >= MAPPED_BYTES;
    if (!made->is_mapped) made->pages = (zli_pages){zli_calloc(1, bytes), bytes};
    if (made->is_mapped ? !zli_pages_map_data(bytes, 0, &made->pages) : !made->pages.start) {
        free(made);
        return false;
    }
    zli_pages_prefer_huge(&made->pages);
    made->next = of->slabs;
    *of = (store){made, made->pages.start, made->pages.start + bytes};
    return true;
}

void *zli_store_take(store *from, size_t bytes) {
    bytes = zli_align(bytes + !bytes, ALIGNMENT);
    if ((size_t)(from->end - from->next) < bytes && !grow(from, bytes)) return NULL;
    from->next += bytes;
    return from->next - bytes;
}

void zli_store_clear(store *of) {
    if (!of->slabs) return;
    free_slabs(of->slabs->next);
    of->slabs->next = NULL;
    memset(of->slabs->pages.start, 0, (size_t)(of->next - of->slabs->pages.start));
    of->next = of->slabs->pages.start;
}

void zli_store_free(store *of) { free_slabs(of->slabs); }
