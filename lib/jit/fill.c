// Compiles a module's kernels into the disk cache, ahead of their first use.
#include "zl/jit.h"

#include "os/lock.h"

#include "cache/cache.h"
#include "jit/unit.h"
#include "lower/driver/threads.h"

#include <string.h>

typedef struct filling {
    zli_unit unit;
    const uint32_t *block;
    uint32_t first, end;
    atomic_uint next;
    zl_progress_function progress;
    void *user;
    zli_lock lock; // Guards the rest.
    size_t done;
    uint32_t failed_kernel;
    zl_error *failure; // Of the first kernel, in the module's order, that failed.
} filling;

static void *fill_kernels(void *context) {
    filling *job = context;
    for (uint32_t kernel; (kernel = job->next++) < job->end;) {
        zl_error *error = NULL;
        zli_unit_fill(&job->unit, kernel, job->block, &error);
        zli_lock_acquire(&job->lock);
        if (job->progress && !job->progress(job->user, ++job->done, job->end - job->first,
                                            job->unit.description->kernels[kernel].name, error))
            job->next = job->end;
        if (error && (!job->failure || kernel < job->failed_kernel)) {
            zl_error *later = job->failure;
            job->failure = error;
            job->failed_kernel = kernel;
            error = later;
        }
        zli_lock_release(&job->lock);
        zl_error_free(error);
    }
    return NULL;
}

static void choose_kernels(filling *job, const char *symbol) {
    const zl_code *description = job->unit.description;
    while (symbol && strcmp(description->kernels[job->first].name, symbol) != 0) job->first++;
    job->next = job->first;
    job->end = symbol ? job->first + 1 : description->kernel_count;
}

zl_status zl_cache_fill(const zl_module *module, const zl_lower_options *options,
                        zl_progress_function progress, void *user, zl_error **error) {
    zl_lower_options chosen;
    zl_status status = zli_complete_options(module, options, &chosen, error);
    if (!status && (chosen.dump_after || chosen.skip_passes || chosen.verify_each))
        status = zli_fail(error, ZL_ERROR_ARGUMENT,
                          "the cache holds only what all the passes make, so it takes no option for them");
    if (!status) status = zli_cache_check_writable(error);
    if (status) return status;
    filling job = {.block = chosen.block, .progress = progress, .user = user};
    status = zli_unit_init(&job.unit, module, &chosen, true, error);
    if (!status) choose_kernels(&job, chosen.kernel);
    if (!status && !zli_run_threads(job.end - job.first, fill_kernels, &job)) fill_kernels(&job);
    zli_unit_free(&job.unit);
    if (!job.failure) return status;
    status = zl_error_status(job.failure);
    if (error)
        *error = job.failure;
    else
        zl_error_free(job.failure);
    return status;
}
