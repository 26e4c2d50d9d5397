/* Whether values and arguments agree with the types that a kernel gives them. */
#include <stdio.h>

#include "core/core.h"

typedef struct description {
    char text[112];
} description;

static const char *integer_name(uint32_t size) {
    switch (size) {
    case 1:
        return "char";
    case 2:
        return "short";
    case 4:
        return "int";
    case 8:
        return "long long";
    default:
        return "integer";
    }
}

const char *cj_type_name(cj_type type) {
    if (type.kind == CJ_KIND_WORD)
        return "an integer or pointer";
    switch (type.kind) {
    case CJ_KIND_SIGNED:
    case CJ_KIND_UNSIGNED:
        return integer_name(type.size);
    case CJ_KIND_FLOAT:
        if (type.size == sizeof(float))
            return "float";
        return type.size == sizeof(double) ? "double" : "a floating-point type";
    case CJ_KIND_POINTER:
        return "a pointer";
    case CJ_KIND_STRUCT:
        return "a struct";
    case CJ_KIND_INTEGER_ROW:
        return "a row of integers";
    case CJ_KIND_FLOAT_ROW:
        return "a row of floating-point numbers";
    case CJ_KIND_ANY:
    default:
        return "a value";
    }
}

static description describe(cj_type type) {
    const char *const sign = type.kind != CJ_KIND_UNSIGNED ? ""
                             : type.size == 1              ? "bool or unsigned "
                                                           : "unsigned ";
    description d;
    (void)snprintf(d.text, sizeof d.text, "%s%s (%s byte%s)", sign, cj_type_name(type),
                   cj_digits(type.size).text, type.size == 1 ? "" : "s");
    return d;
}

static const char *advice_for(const cj_constant_type *type, const cj_value *value) {
    if (value->element.kind == CJ_KIND_POINTER)
        return "pass an array with CJ_ARRAY";
    if (type->element.kind != CJ_KIND_STRUCT)
        return "convert the values, or change the declaration";
    return value->element.kind == CJ_KIND_STRUCT ? "give both the same members and alignment"
                                                 : "pass structs, or raw memory with CJ_BYTES";
}

static cj_status check_elements(const cj_constant_type *type, const cj_value *value) {
    static const char *const givers[] = {[CJ_FROM_LAUNCH] = "the launch passed",
                                         [CJ_FROM_SET] = "its .values have",
                                         [CJ_FROM_PROGRAM] = "the program was given"};
    if (type->element.kind == CJ_KIND_ANY || cj_type_accepts(type->element, value->element))
        return CJ_OK;
    const bool untyped = value->element.kind == CJ_KIND_ANY && value->element.size <= 1;
    if (!untyped && !cj_type_accepts(type->scalar, value->element))
        return cj_fail(CJ_ERROR_MISMATCH, "constant \"%s\" is %s in the kernel, but %s %s; %s",
                       value->name, describe(type->element).text, givers[value->origin],
                       describe(value->element).text, advice_for(type, value));
    if (value->ragged && type->element.size != value->element.size && value->element.size != 0)
        return cj_fail(CJ_ERROR_MISMATCH,
                       "constant \"%s\" has elements of %u bytes in the kernel, but its rows are "
                       "counted in ones of %u; pass rows of whole elements",
                       value->name, type->element.size, value->element.size);
    if (value->bytes % type->element.size != 0)
        return cj_fail(
            CJ_ERROR_MISMATCH,
            "constant \"%s\" has elements of %s bytes in the kernel, but %s bytes were passed; "
            "pass a whole number of elements",
            value->name, cj_digits(type->element.size).text, cj_digits(value->bytes).text);
    return CJ_OK;
}

cj_status cj_check_value(const cj_constant_type *type, const cj_value *value) {
    if (type->variable && value->origin != CJ_FROM_PROGRAM)
        return cj_fail(CJ_ERROR_NOT_FOUND,
                       "\"%s\" is not declared __constant__, so neither a launch nor its .values "
                       "can bind it; write it "
                       "with cj_program_set",
                       value->name);
    CJ_TRY(check_elements(type, value));
    if (type->capacity == 0)
        return CJ_OK;
    if (value->ragged)
        return cj_fail(CJ_ERROR_MISMATCH,
                       "constant \"%s\" has a fixed size, so it cannot be ragged; declare it "
                       "extern and unsized",
                       value->name);
    if (type->read_only)
        return cj_fail(
            CJ_ERROR_UNSUPPORTED,
            "constant \"%s\" is declared const, so the compiler may have folded its values "
            "into the code; remove const to bind it",
            value->name);
    if (value->bytes > type->capacity)
        return cj_fail(
            CJ_ERROR_MISMATCH,
            "constant \"%s\" has room for %s elements in the kernel, but %s were passed; pass "
            "fewer, or declare it extern and unsized",
            value->name, cj_digits(type->capacity / type->element.size).text,
            cj_digits(value->bytes / type->element.size).text);
    if (value->bytes < type->capacity && type->whole_only)
        return cj_fail(
            CJ_ERROR_UNSUPPORTED,
            "constant \"%s\" has addresses in its initialiser, so it cannot be bound in part; "
            "pass all %s elements",
            value->name, cj_digits(type->capacity / type->element.size).text);
    return CJ_OK;
}

cj_type cj_pointee_of(const cj_arg *arg) {
    enum { MOST_BYTES = 16 };
    const cj_type type = {(uint32_t)(arg->reserved >> 8), (cj_kind)(arg->reserved & 0xff)};
    const bool is_number = cj_kind_is_integer(type.kind) || type.kind == CJ_KIND_FLOAT;
    return is_number && arg->reserved >> 8 <= MOST_BYTES ? type : (cj_type){0};
}

cj_status cj_check_arg_type(const char *kernel, size_t index, cj_type type, const cj_arg *arg) {
    if (cj_type_accepts(type, (cj_type){arg->size, arg->kind}))
        return CJ_OK;
    return cj_fail(
        CJ_ERROR_MISMATCH,
        "argument %zu of kernel \"%s\" is %s in the kernel, but the launch passed %s; cast it",
        index + 1, kernel, describe(type).text, describe((cj_type){arg->size, arg->kind}).text);
}
