#include "ops/elements/writer.h"

extern const char zli_elements_bodies_integer_ptx[], zli_elements_bodies_real_ptx[],
    zli_elements_bodies_complex_ptx[];

// ---- Instructions

ZLI_PRINTF(2, 0) static const char *format_list(writer *w, const char *format, va_list arguments) {
    const char *text = zli_arena_format_list(&w->names, format, arguments);
    w->code.failed |= !text;
    return text ? text : "";
}

const char *zli_ptx_format(writer *w, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = format_list(w, format, arguments);
    va_end(arguments);
    return text;
}

void zli_ptx_line(writer *w, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    zli_text_format(&w->code, "\t%s;\n", format_list(w, format, arguments));
    va_end(arguments);
}

// The names differ from clang's, so that those of a body hide none of them.
static reg new_register(writer *w, unsigned bits) {
    reg name = zli_ptx_format(w, "%%v%u", w->name_count++);
    if (bits == PREDICATE) zli_ptx_line(w, ".reg .pred %s", name);
    if (bits != PREDICATE) zli_ptx_line(w, ".reg .b%u %s", bits, name);
    return name;
}

reg zli_ptx_value(writer *w, unsigned bits, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = format_list(w, format, arguments);
    va_end(arguments);
    reg result = new_register(w, bits);
    int opcode_length = (int)strcspn(text, " ");
    zli_ptx_line(w, "%.*s %s,%s", opcode_length, text, result, text + opcode_length);
    return result;
}

const char *zli_ptx_new_label(writer *w) { return zli_ptx_format(w, "L%u", w->name_count++); }

void zli_ptx_place_label(writer *w, const char *label) { zli_text_format(&w->code, "%s:\n", label); }

// ---- Numbers

static bool is_half(zl_number type) { return is_kind(type, KIND_REAL) && bytes_of(type) == 2; }

static unsigned register_bits(zl_number type) {
    zl_number part = zli_type(type)->part;
    return is_half(part) ? 16 : 8 * bytes_of(carrier_of(part));
}

static number new_number(writer *w, zl_number type) {
    number made = {type};
    for (unsigned part = 0; part < part_count(type); part++)
        made.parts[part] = new_register(w, register_bits(type));
    return made;
}

number zli_ptx_constant(writer *w, zl_number type, uint64_t real, uint64_t imaginary) {
    number made = {type};
    unsigned bits = register_bits(type);
    for (unsigned part = 0; part < part_count(type); part++) {
        unsigned long long value = (part ? imaginary : real) & UINT64_MAX >> (64 - bits);
        made.parts[part] = zli_ptx_value(w, bits, "mov.b%u 0x%llx", bits, value);
    }
    return made;
}

void zli_ptx_assign(writer *w, number to, number from) {
    for (unsigned part = 0; part < part_count(to.type); part++)
        zli_ptx_line(w, "mov.b%u %s, %s", register_bits(to.type), to.parts[part], from.parts[part]);
}

number zli_ptx_select(writer *w, reg predicate, number if_true, number if_false) {
    number chosen = {if_true.type};
    unsigned bits = register_bits(chosen.type);
    for (unsigned part = 0; part < part_count(chosen.type); part++)
        chosen.parts[part] = zli_ptx_value(w, bits, "selp.b%u %s, %s, %s", bits, if_true.parts[part],
                                           if_false.parts[part], predicate);
    return chosen;
}

reg zli_ptx_is_nonzero(writer *w, number value) {
    unsigned bits = register_bits(value.type);
    reg all = value.parts[0];
    if (part_count(value.type) == 2) all = zli_ptx_value(w, bits, "or.b%u %s, %s", bits, all, value.parts[1]);
    if (is_kind(value.type, KIND_REAL | KIND_COMPLEX)) // Without the sign.
        all = zli_ptx_value(w, bits, "shl.b%u %s, 1", bits, all);
    return zli_ptx_value(w, PREDICATE, "setp.ne.b%u %s, 0", bits, all);
}

static number cvt(writer *w, const char *rounding, number value, zl_number type) {
    const char *from = zli_type(is_half(value.type) ? value.type : carrier_of(value.type))->ptx;
    return (number){type,
                    {zli_ptx_value(w, register_bits(type), "cvt%s.%s.%s %s", rounding, zli_type(type)->ptx,
                                   from, value.parts[0])}};
}

// Between types that are not complex, to one that is not bool.
static number convert_part(writer *w, number value, zl_number type) {
    if (value.type == type) return value;
    if (is_half(value.type)) return convert_part(w, cvt(w, "", value, ZL_NUMBER_F32), type);
    if (is_half(type) && !(type == ZL_NUMBER_F16 && value.type == ZL_NUMBER_F64))
        return cvt(w, ".rn", convert_part(w, value, ZL_NUMBER_F32), type);
    if (is_kind(type, KIND_REAL)) return cvt(w, value.type == ZL_NUMBER_F32 ? "" : ".rn", value, type);
    if (is_kind(value.type, KIND_REAL)) {
        zl_number through = type == ZL_NUMBER_U32 ? ZL_NUMBER_I64 : bytes_of(type) < 4 ? ZL_NUMBER_I32 : type;
        const char *body = zli_ptx_format(w, "to_%s", zli_type(through)->name);
        return convert_part(w, zli_ptx_paste(w, body, &value, 1, through), type);
    }
    bool keeps_register = 8 * bytes_of(type) == register_bits(value.type);
    return keeps_register ? (number){type, {value.parts[0]}} : cvt(w, "", value, type);
}

number zli_ptx_convert(writer *w, number value, zl_number type) {
    if (value.type == type) return value;
    if (type == ZL_NUMBER_BOOL)
        return (number){type, {zli_ptx_value(w, 32, "selp.b32 1, 0, %s", zli_ptx_is_nonzero(w, value))}};
    number result = {type};
    for (unsigned part = 0; part < part_count(type); part++) {
        number from = {zli_type(value.type)->part, {value.parts[part]}};
        number to = part < part_count(value.type) ? convert_part(w, from, zli_type(type)->part)
                                                  : zli_ptx_constant(w, zli_type(type)->part, 0, 0);
        result.parts[part] = to.parts[0];
    }
    return result;
}

number zli_ptx_convert_nearest(writer *w, number value, zl_number type) {
    if (!is_kind(type, KIND_INTEGER) || is_kind(value.type, KIND_BOOL | KIND_INTEGER))
        return zli_ptx_convert(w, value, type);
    number real = zli_ptx_convert(w, value, carrier_of(zli_type(value.type)->part));
    if (bytes_of(type) >= 4) return cvt(w, ".rni", real, type);
    return cvt(w, ".sat", cvt(w, ".rni", real, ZL_NUMBER_I32), type);
}

// ---- Memory

// Such as ".v2.b32".
static const char *access_type(writer *w, zl_number type, unsigned count) {
    unsigned parts = count * part_count(type);
    const char *vector = parts == 4 ? ".v4" : parts == 2 ? ".v2" : "";
    if (is_kind(type, KIND_BOOL | KIND_INTEGER))
        return zli_ptx_format(w, "%s.%s", vector, zli_type(type)->ptx);
    return zli_ptx_format(w, "%s.b%u", vector, register_bits(type));
}

static const char *access_registers(writer *w, const number *values, unsigned count) {
    unsigned parts = part_count(values->type);
    const char *list = values->parts[0];
    for (unsigned at = 1; at < count * parts; at++)
        list = zli_ptx_format(w, "%s, %s", list, values[at / parts].parts[at % parts]);
    return count * parts > 1 ? zli_ptx_format(w, "{%s}", list) : list;
}

void zli_ptx_load(writer *w, const char *space, const char *address, zl_number type, unsigned count,
                  number *values) {
    for (unsigned at = 0; at < count; at++) values[at] = new_number(w, type);
    const char *registers = access_registers(w, values, count);
    zli_ptx_line(w, "ld.%s%s %s, [%s]", space, access_type(w, type, count), registers, address);
    for (unsigned at = 0; at < count && type == ZL_NUMBER_BOOL; at++)
        values[at].parts[0] = zli_ptx_value(w, 32, "min.u32 %s, 1", values[at].parts[0]);
}

void zli_ptx_store(writer *w, const char *space, const char *address, unsigned count, const number *values) {
    const char *registers = access_registers(w, values, count);
    zli_ptx_line(w, "st.%s%s [%s], %s", space, access_type(w, values->type, count), address, registers);
}

// ---- Bodies

// Copies the declaration of the function that a line calls, unless the module has it.
static void declare_callee(writer *w, const char *bodies, const char *line) {
    const char *callee = strstr(line, "__nv_");
    const char *head = zli_ptx_format(w, " %.*s\n(", (int)strcspn(callee, ","), callee);
    if (strstr(zli_text_string(&w->externs), head)) return;
    const char *start = strstr(bodies, head);
    while (start[-1] != '\n') start--;
    zli_text_format(&w->externs, "%.*s;\n", (int)strcspn(start, ";"), start);
}

// A call would keep the CPU from vectorising the kernel. In braces, a body's registers and labels are its
// own.
static void copy_body(writer *w, const char *name, zl_number type) {
    const char *bodies = is_kind(type, KIND_COMPLEX) ? zli_elements_bodies_complex_ptx
                         : is_kind(type, KIND_REAL)  ? zli_elements_bodies_real_ptx
                                                     : zli_elements_bodies_integer_ptx;
    const char *head = strstr(bodies, zli_ptx_format(w, ".func %s_%s()", name, zli_type(type)->name));
    const char *end = zli_ptx_new_label(w);
    for (const char *line = strstr(head, "\n{\n") + 3; *line != '}'; line = strchr(line, '\n') + 1) {
        const char *text = line + strspn(line, " \t");
        if (zli_starts_with(text, "call")) declare_callee(w, bodies, text);
        if (zli_starts_with(text, "ret;"))
            zli_ptx_line(w, "bra %s", end);
        else if (!zli_starts_with(text, "//"))
            zli_text_append(&w->code, line, strcspn(line, "\n") + 1);
    }
    zli_ptx_place_label(w, end);
}

number zli_ptx_paste(writer *w, const char *name, const number *inputs, unsigned count, zl_number result) {
    number made = new_number(w, carrier_of(result));
    zli_text_add(&w->code, "\t{\n");
    for (unsigned at = 0; at < count; at++) {
        number wide = zli_ptx_convert(w, inputs[at], carrier_of(inputs[at].type)), named = {wide.type};
        for (unsigned part = 0; part < part_count(wide.type); part++) {
            named.parts[part] = zli_ptx_format(w, "%%in%u", 2 * at + part);
            zli_ptx_line(w, ".reg .b%u %s", register_bits(wide.type), named.parts[part]);
        }
        zli_ptx_assign(w, named, wide);
    }
    zli_ptx_line(w, ".reg .b%u %%out0, %%out1", register_bits(made.type));
    if (!w->code.failed) copy_body(w, name, carrier_of(inputs->type));
    zli_ptx_assign(w, made, (number){made.type, {"%out0", "%out1"}});
    zli_text_add(&w->code, "\t}\n");
    return made;
}

void zli_ptx_finish(writer *w, const char *name, size_t argument_bytes, const uint16_t block[2],
                    zli_text *ptx) {
    zli_text_format(
        ptx,
        ".version 7.8\n.target sm_80\n.address_size 64\n%s"
        ".visible .entry %s(.param .align 16 .b8 arguments[%zu])\n.reqntid %u, %u\n{\n%s\tret;\n}\n",
        zli_text_string(&w->externs), name, argument_bytes, block[0], block[1], zli_text_string(&w->code));
    ptx->failed |= w->code.failed || w->externs.failed;
    zli_text_free(&w->code);
    zli_text_free(&w->externs);
    zli_arena_free(&w->names);
}
