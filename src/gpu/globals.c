/* The global home: puts a launch's tables in device memory, and gives their addresses. */
#include <stdlib.h>

#include "gpu/internal.h"

cj_status cj_globals_new(cj_gpu *gpu) {
    cj_globals *const globals = gpu->globals = calloc(1, sizeof *globals);
    if (!globals)
        return cj_fail_memory();
    cj_lanes_init(&globals->lanes);
    const bool has_captures = cj_captures_init(&globals->captures);
    return cj_residents_init(&globals->residents) && has_captures ? CJ_OK : cj_fail_memory();
}

void cj_globals_free(cj_gpu *gpu) {
    cj_globals *const globals = gpu->globals;
    cj_captures_destroy(gpu, &globals->captures);
    cj_residents_destroy(gpu, &globals->residents);
    cj_lanes_empty(gpu, &globals->lanes);
    cj_gpu_drain_for_good(gpu);
    gpu->globals = NULL;
    cj_seats_retire(gpu, &globals->lanes.seats);
    cj_gpu_drain_for_good(gpu);
    free(globals);
}

void cj_gpu_trim(cj_gpu *gpu) {
    cj_captures_collect(gpu, &gpu->globals->captures);
    cj_residents_trim(gpu, &gpu->globals->residents);
    cj_lanes_trim(gpu, &gpu->globals->lanes);
    cj_gpu_drain(gpu);
}

void cj_gpu_tidy(cj_gpu *gpu) {
    bool pushed = false;
    if (gpu->frozen || !cj_residents_have_excess(&gpu->globals->residents) ||
        cj_gpu_enter(gpu, &pushed) != CJ_OK)
        return;
    if (cj_lanes_have_finished(gpu, &gpu->globals->lanes)) {
        cj_residents_trim(gpu, &gpu->globals->residents);
        cj_gpu_drain(gpu);
    }
    cj_gpu_leave(gpu, pushed);
}

typedef struct sending {
    cj_gpu *gpu;
    cj_lane *lane;
    CUstream stream;
    const cj_image *image;
    const cj_image_constant *tables;
    const cj_payload *values;
    CUdeviceptr *addresses;
} sending;

/* Gives offsets to the launch's own tables from one kind of memory, and returns where they end. */
static size_t lay_out(const sending *s, bool on_device, size_t end) {
    for (uint32_t i = 0; i < s->image->global_count; i++) {
        const cj_image_constant *const table = &s->tables[i];
        if (s->values[table->value].generation != 0 || table->on_device != on_device)
            continue;
        s->addresses[i] = cj_align_up(end, table->alignment);
        end = s->addresses[i] + cj_global_bytes(table, &s->values[table->value]);
    }
    return end;
}

/* Those from the host lie together, so that one copy serves them all. */
static cj_status send_own(const sending *s) {
    const size_t staged = lay_out(s, false, 0);
    const size_t bytes = lay_out(s, true, staged);
    if (bytes == 0)
        return CJ_OK;
    CJ_TRY(cj_lane_reserve(s->gpu, s->lane, bytes, staged));
    const CUdeviceptr base = s->lane->scratch->address;
    for (uint32_t i = 0; i < s->image->global_count; i++) {
        const cj_image_constant *const table = &s->tables[i];
        const cj_payload *const value = &s->values[table->value];
        if (value->generation != 0)
            continue;
        if (table->on_device)
            CJ_TRY(cj_upload_from_device(s->gpu, base + s->addresses[i], s->image, table, value,
                                         (cj_streams){s->stream, s->stream}));
        else
            cj_payload_write(value, cj_image_initial(s->image, table),
                             s->lane->staging + s->addresses[i], cj_global_bytes(table, value));
        s->addresses[i] += base;
    }
    return cj_upload_bytes(s->gpu, base, s->lane->staging, staged, s->stream);
}

cj_status cj_globals_send(cj_gpu *gpu, cj_seat *seat, CUstream stream, const cj_image *image,
                          const cj_payload *values, CUdeviceptr *addresses, bool *watched) {
    const sending s = {gpu, seat->item, stream, image, cj_image_globals(image), values, addresses};
    const cj_visitor visitor = {gpu, seat, s.lane->bit, stream};
    for (uint32_t i = 0; i < image->global_count; i++) {
        const cj_payload *const value = &values[s.tables[i].value];
        if (value->generation == 0)
            continue;
        *watched = true;
        CJ_TRY(cj_resident_address(&gpu->globals->residents, &visitor, image, &s.tables[i], value,
                                   &addresses[i]));
    }
    return send_own(&s);
}
