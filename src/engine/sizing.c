#include "engine/sizing.h"

bool cj_stays_exact(const cj_kernel *kernel) {
    return kernel->program->sizing == CJ_SIZING_ADAPTIVE &&
           (kernel->program->catalog.needs_lengths || kernel->stays_exact);
}

bool cj_wants_any_length(const cj_kernel *kernel, const cj_resolved *resolved) {
    const cj_sizing sizing = kernel->program->sizing;
    bool unsized = false;
    bool forced = false;
    for (const cj_value *value = resolved->values; value < resolved->values + resolved->count;
         value++) {
        unsized |= value->unsized;
        forced |= value->unsized && (value->home == CJ_HOME_BANK || value->home == CJ_HOME_PARAMS);
    }
    if (sizing == CJ_SIZING_ADAPTIVE)
        return unsized && !forced && !cj_stays_exact(kernel);
    return unsized && sizing == CJ_SIZING_ANY;
}

static bool lasts(cj_status status) {
    return status == CJ_ERROR_UNSUPPORTED || status == CJ_ERROR_COMPILE ||
           status == CJ_ERROR_UNBOUND || status == CJ_ERROR_LIMIT;
}

bool cj_may_fall_back(const cj_kernel *kernel, cj_status status) {
    return kernel->program->sizing == CJ_SIZING_ADAPTIVE &&
           (lasts(status) || status == CJ_ERROR_UNAVAILABLE || status == CJ_ERROR_NOT_READY);
}

void cj_note_fall_back(cj_kernel *kernel, cj_status status) {
    if (lasts(status) && !atomic_exchange(&kernel->stays_exact, true))
        cj_log(&kernel->program->backend->logger, CJ_LOG_WARNING,
               "%s: \"%s\" has no any-length variant, so each new shape waits for a compile; "
               "constjit explain --sizing any says why",
               kernel->program->source.name, kernel->name);
}
