// LLVM's start-up, and a pool of its target machines: making one takes longer than compiling a small kernel.
#include "lower/driver/machine.h"

#include "os/lock.h"

#include "lower/driver/generator.h"
#include "lower/targets/target.h"

#include <string.h>

enum { POOL_SIZE = 16 };

static zli_lock lock;
static struct pooled {
    LLVMTargetMachineRef machine;
    processor processor;
    bool is_brief;
} pool[POOL_SIZE];

static void lock_pool(void) { zli_lock_acquire(&lock); }
static void unlock_pool(void) { zli_lock_release(&lock); }

LLVMTargetMachineRef zli_create_machine(builder *ir, const char *processor_name, const char *features) {
    LLVMTargetRef found;
    char *message = NULL;
    if (LLVMGetTargetFromTriple(ir->target->triple, &found, &message)) {
        LLVMDisposeMessage(message);
        zli_refuse(ir, ZL_ERROR_UNSUPPORTED, "this LLVM was built without the target %s", ir->target->triple);
    }
    LLVMCodeGenOptLevel level = ir->generator->is_brief ? LLVMCodeGenLevelLess : LLVMCodeGenLevelDefault;
    return LLVMCreateTargetMachine(found, ir->target->triple, processor_name, features, level, LLVMRelocPIC,
                                   LLVMCodeModelDefault);
}

static bool suits(const struct pooled *idle, const builder *ir) {
    return idle->machine && strcmp(idle->processor.name, ir->processor.name) == 0 &&
           idle->processor.model == ir->processor.model &&
           idle->processor.wave_size == ir->processor.wave_size && idle->is_brief == ir->generator->is_brief;
}

void zli_take_machine(builder *ir) {
    static zli_once once;
    zli_run_once(&once, zli_start_backends);
    bool is_brief =
        ir->options.unoptimized || (ir->target->wants_brief_backend && ir->target->wants_brief_backend(ir));
    if (ir->generator->machine && ir->generator->is_brief == is_brief) return;
    zli_return_machine(ir);
    ir->generator->is_brief = is_brief;
    lock_pool();
    for (size_t i = 0; i < POOL_SIZE && !ir->generator->machine; i++) {
        if (!suits(&pool[i], ir)) continue;
        ir->generator->machine = pool[i].machine;
        pool[i].machine = NULL;
    }
    unlock_pool();
    if (!ir->generator->machine) ir->generator->machine = ir->target->create_machine(ir);
}

void zli_return_machine(builder *ir) {
    static size_t oldest;
    struct pooled dropped = {ir->generator->machine, ir->processor, ir->generator->is_brief};
    if (ir->generator->machine && ir->target->can_reuse_machines) {
        lock_pool();
        size_t place = 0;
        while (place < POOL_SIZE && pool[place].machine) place++;
        if (place == POOL_SIZE) place = oldest++ % POOL_SIZE;
        struct pooled before = pool[place];
        pool[place] = dropped;
        dropped = before;
        unlock_pool();
    }
    if (dropped.machine) LLVMDisposeTargetMachine(dropped.machine);
    ir->generator->machine = NULL;
}

const char *zl_llvm_version(void) { return LLVM_VERSION_STRING; }
