/* The back end imposes its own data layout, in which an i384 takes 64 bytes where NVVM's has 48. So whatever
 * has a type that the two lay out differently is rewritten in bytes. */
#include "lower/import/importer.h"

typedef struct converter {
    importer *from;
    builder *ir;
    LLVMTargetDataRef stated, wanted;
    zli_map *known; // 1 for a type that is alike in both, and 2 for one that differs.
} converter;

static bool is_struct(type of) { return LLVMGetTypeKind(of) == LLVMStructTypeKind; }
static bool is_aggregate(type of) { return is_struct(of) || LLVMGetTypeKind(of) == LLVMArrayTypeKind; }

static uint64_t member_count(type of) {
    return is_struct(of) ? LLVMCountStructElementTypes(of) : LLVMGetArrayLength2(of);
}

static type member_type(type of, uint64_t index) {
    return is_struct(of) ? LLVMStructGetTypeAtIndex(of, (unsigned)index) : LLVMGetElementType(of);
}

static uint64_t member_offset(LLVMTargetDataRef layout, type of, uint64_t index) {
    return is_struct(of) ? LLVMOffsetOfElement(layout, of, (unsigned)index)
                         : index * LLVMABISizeOfType(layout, LLVMGetElementType(of));
}

static bool differs(converter *c, type of) {
    uintptr_t known = zli_recall(c->known, of);
    if (known) return known == 2;
    if (!LLVMTypeIsSized(of) || LLVMGetTypeKind(of) == LLVMScalableVectorTypeKind) return false;
    bool found = LLVMABISizeOfType(c->stated, of) != LLVMABISizeOfType(c->wanted, of);
    uint64_t count = is_struct(of) ? member_count(of) : is_aggregate(of);
    for (uint64_t i = 0; i < count && !found; i++)
        found = member_offset(c->stated, of, i) != member_offset(c->wanted, of, i) ||
                differs(c, member_type(of, i));
    zli_remember(c->ir, c->known, of, 1 + found);
    return found;
}

static _Noreturn void refuse(const converter *c, value at) {
    c->ir->hint = zli_format(c->ir, "state the layout \"%s\", or use arrays of i64",
                             LLVMCopyStringRepOfTargetData(c->wanted));
    zli_import_refuse(c->from, zli_import_place_of(c->from, at), ZL_ERROR_UNSUPPORTED,
                      "the IR's data layout gives a type here another size than nvptx64 does");
}

static type bytes_for(const converter *c, type of) {
    return LLVMArrayType2(c->ir->i8, LLVMABISizeOfType(c->stated, of));
}

// The builder folds constants, so this serves an expression as well as an instruction.
static value address_in_bytes(converter *c, value address, value user) {
    builder *ir = c->ir;
    if (ir_is_vector(LLVMTypeOf(address))) refuse(c, user);
    type of = LLVMArrayType2(LLVMGetGEPSourceElementType(address), 0);
    value offset = ir_i64(ir, 0);
    for (int i = 1; i < LLVMGetNumOperands(address); i++) {
        value index = LLVMGetOperand(address, (unsigned)i);
        uint64_t member = is_struct(of) ? LLVMConstIntGetZExtValue(index) : 1;
        value step = ir_i64(ir, (int64_t)member_offset(c->stated, of, member));
        if (!is_struct(of)) step = ir_mul(ir, ir_resize(ir, index, ir->i64, true), step);
        offset = ir_add(ir, offset, step);
        of = member_type(of, member);
    }
    return ir_offset(ir, LLVMGetOperand(address, 0), offset);
}

static value find_address(converter *c, value x) {
    if (!LLVMIsAConstant(x) || LLVMIsAGlobalValue(x) || LLVMIsABlockAddress(x)) return NULL;
    if (LLVMIsAConstantExpr(x) && LLVMGetConstOpcode(x) == LLVMGetElementPtr &&
        differs(c, LLVMGetGEPSourceElementType(x)))
        return x;
    value found = NULL;
    for (int i = 0; i < LLVMGetNumOperands(x) && !found; i++)
        found = find_address(c, LLVMGetOperand(x, (unsigned)i));
    return found;
}

static void convert_constants(converter *c, value user) {
    for (int i = 0; i < LLVMGetNumOperands(user); i++) {
        for (value found; (found = find_address(c, LLVMGetOperand(user, (unsigned)i)));) {
            value made = address_in_bytes(c, found, user);
            if (!LLVMIsAConstant(made)) refuse(c, user);
            LLVMReplaceAllUsesWith(found, made);
        }
    }
}

// Stores `x`, or loads a value of its type, member by member.
static value split_access(converter *c, value access, value x, value pointer, uint64_t offset) {
    builder *ir = c->ir;
    type of = LLVMTypeOf(x);
    bool loads = LLVMIsALoadInst(access);
    if (is_aggregate(of)) {
        for (unsigned i = 0; i < member_count(of); i++) {
            value member =
                loads ? LLVMGetPoison(member_type(of, i)) : LLVMBuildExtractValue(ir->at, x, i, "");
            member = split_access(c, access, member, pointer, offset + member_offset(c->stated, of, i));
            if (loads) x = LLVMBuildInsertValue(ir->at, x, member, i, "");
        }
        return x;
    }
    if (LLVMStoreSizeOfType(c->stated, of) != LLVMStoreSizeOfType(c->wanted, of)) refuse(c, access);
    pointer = ir_offset(ir, pointer, ir_i64(ir, (int64_t)offset));
    value made = loads ? ir_load(ir, of, pointer) : ir_store(ir, x, pointer);
    uint64_t alignments = offset | LLVMGetAlignment(access);
    LLVMSetAlignment(made, (unsigned)(alignments & -alignments));
    LLVMSetVolatile(made, LLVMGetVolatile(access));
    return made;
}

static void convert_instruction(converter *c, value each) {
    builder *ir = c->ir;
    bool loads = LLVMIsALoadInst(each);
    if (LLVMIsAGetElementPtrInst(each) && differs(c, LLVMGetGEPSourceElementType(each))) {
        zli_import_move_before(c->from, each);
        ir_replace(each, address_in_bytes(c, each, each));
    } else if (LLVMIsAAllocaInst(each) && differs(c, LLVMGetAllocatedType(each))) {
        zli_import_move_before(c->from, each);
        value made = LLVMBuildArrayAlloca(ir->at, bytes_for(c, LLVMGetAllocatedType(each)),
                                          LLVMGetOperand(each, 0), "");
        LLVMSetAlignment(made, LLVMGetAlignment(each));
        ir_replace(each, ir_cast_pointer(ir, made, LLVMTypeOf(each)));
    } else if (loads || LLVMIsAStoreInst(each)) {
        value x = loads ? LLVMGetPoison(LLVMTypeOf(each)) : LLVMGetOperand(each, 0);
        if (!differs(c, LLVMTypeOf(x))) return;
        zli_import_move_before(c->from, each);
        value made = split_access(c, each, x, LLVMGetOperand(each, !loads), 0);
        ir_replace(each, loads ? made : NULL);
    }
}

// A packed struct with the same bytes, padding included.
static value pack(converter *c, value x, value variable) {
    builder *ir = c->ir;
    type of = LLVMTypeOf(x);
    if (!differs(c, of)) return x;
    if (LLVMIsNull(x)) return LLVMConstNull(bytes_for(c, of));
    if (LLVMIsUndef(x)) return LLVMGetUndef(bytes_for(c, of));
    value *parts = NULL;
    size_t count = 0;
    uint64_t size = LLVMABISizeOfType(c->stated, of), done = 0;
    if (LLVMIsAConstantInt(x)) {
        for (; 8 * done < LLVMGetIntTypeWidth(of); done++)
            APPEND(ir, parts, count, ir_trunc(ir, ir_lshr(ir, x, ir_int_as(x, 8 * (int64_t)done)), ir->i8));
    } else if (!is_aggregate(of)) {
        refuse(c, variable);
    }
    for (unsigned i = 0; is_aggregate(of) && i < member_count(of); i++) {
        uint64_t offset = member_offset(c->stated, of, i);
        if (offset > done) APPEND(ir, parts, count, LLVMConstNull(LLVMArrayType2(ir->i8, offset - done)));
        APPEND(ir, parts, count, pack(c, LLVMGetAggregateElement(x, i), variable));
        done = offset + LLVMABISizeOfType(c->stated, member_type(of, i));
    }
    if (size > done) APPEND(ir, parts, count, LLVMConstNull(LLVMArrayType2(ir->i8, size - done)));
    return LLVMConstStructInContext(ir->context, parts, (unsigned)count, true);
}

static void convert_variable(converter *c, value old) {
    type of = LLVMGlobalGetValueType(old);
    value initial = LLVMGetInitializer(old) ? pack(c, LLVMGetInitializer(old), old) : NULL;
    const char *name = zli_format(c->ir, "%s", ir_name(old));
    LLVMSetValueName2(old, "", 0);
    value made = LLVMAddGlobalInAddressSpace(c->ir->module, initial ? LLVMTypeOf(initial) : bytes_for(c, of),
                                             name, LLVMGetPointerAddressSpace(LLVMTypeOf(old)));
    LLVMSetInitializer(made, initial);
    LLVMSetLinkage(made, LLVMGetLinkage(old));
    LLVMSetGlobalConstant(made, LLVMIsGlobalConstant(old));
    LLVMSetExternallyInitialized(made, LLVMIsExternallyInitialized(old));
    LLVMSetAlignment(made, LLVMPreferredAlignmentOfGlobal(c->stated, old));
    LLVMReplaceAllUsesWith(old, made);
    LLVMDeleteGlobal(old);
}

// What the host passes must lie as the IR's author laid it out.
static void check_parameters(converter *c, value function) {
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        LLVMAttributeRef copied = LLVMGetEnumAttributeAtIndex(function, i + 1, ir_attribute_kind("byval"));
        type of = copied ? LLVMGetTypeAttributeValue(copied) : LLVMTypeOf(LLVMGetParam(function, i));
        if (import_is_kernel(function) && is_aggregate(of) && differs(c, of)) refuse(c, function);
    }
}

void zli_import_convert_layout(importer *from) {
    builder *ir = from->ir;
    converter c = {from, ir, LLVMGetModuleDataLayout(ir->module), from->layout, zli_new_map(ir)};
    EACH_FUNCTION(each, ir->module) check_parameters(&c, each);
    EACH_IN_MODULE(each, ir->module) {
        convert_constants(&c, each);
        convert_instruction(&c, each);
    }
    for (value each = LLVMGetFirstGlobal(ir->module), next; each; each = next) {
        next = LLVMGetNextGlobal(each);
        convert_constants(&c, each);
        if (differs(&c, LLVMGlobalGetValueType(each))) convert_variable(&c, each);
    }
    LLVMSetModuleDataLayout(ir->module, from->layout);
}
