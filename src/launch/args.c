/* An argument that is wrong, or that says for the first time what it points to. */
#include "launch/internal.h"

/* Once for each of a kernel's first 63 arguments, and once for the rest. */
static void warn_once(cj_kernel *kernel, size_t index, cj_type wanted, cj_type given) {
    const uint64_t bit = UINT64_C(1) << (index < 63 ? index : 63);
    if (!(atomic_fetch_or(&kernel->warned_args, bit) & bit))
        cj_log(&kernel->program->backend->logger, CJ_LOG_WARNING,
               "%s: argument %zu of kernel \"%s\" is %s%s * in the kernel, but the launch passed "
               "%s%s *; if that is meant, cast it to void *",
               kernel->program->source.name, index + 1, kernel->name,
               wanted.kind == CJ_KIND_UNSIGNED ? "unsigned " : "", cj_type_name(wanted),
               given.kind == CJ_KIND_UNSIGNED ? "unsigned " : "", cj_type_name(given));
}

static cj_status check(cj_variant *variant, size_t index, const cj_arg *arg) {
    const cj_image *const image = variant->run.image;
    const cj_type *const types = cj_image_at(image, image->args);
    const cj_type given = cj_pointee_of(arg);
    if (!arg->data || (unsigned)arg->kind > CJ_KIND_FLOAT_ROW || (arg->reserved && given.size == 0))
        return cj_fail(CJ_ERROR_INVALID,
                       "argument %zu needs .data to hold its value's address, a known .kind, and "
                       "zero or a CJ_POINTEE in .reserved",
                       index + 1);
    CJ_TRY(cj_check_arg_type(variant->kernel->name, index, types[index], arg));
    const cj_type wanted = cj_image_pointee(image, index);
    if (wanted.size > 1 && given.size > 1 && !cj_type_accepts(wanted, given))
        warn_once(variant->kernel, index, wanted, given);
    atomic_store_explicit(&variant->passed_pointees[index], arg->reserved, memory_order_relaxed);
    return CJ_OK;
}

cj_status cj_check_args_fully(cj_variant *variant, const cj_arg *args) {
    for (size_t i = 0; i < variant->run.image->arg_count; i++)
        CJ_TRY(check(variant, i, &args[i]));
    return CJ_OK;
}
