/* The global home: puts a launch's tables in device memory, and gives their addresses. */
#include <stdlib.h>

#include "gpu/internal.h"

cj_status cj_globals_new(cj_gpu *gpu) {
    cj_globals *const globals = gpu->globals = calloc(1, sizeof *globals);
    if (!globals)
        return cj_fail_memory();
    cj_lanes_init(&globals->lanes);
    pthread_mutex_init(&globals->faults.lock, NULL);
    const bool has_captures = cj_captures_init(&globals->captures);
    return cj_residents_init(&globals->residents) && has_captures ? CJ_OK : cj_fail_memory();
}

void cj_globals_free(cj_gpu *gpu) {
    cj_globals *const globals = gpu->globals;
    const bool has_graphs = cj_captures_destroy(gpu, &globals->captures);
    if (globals->faults.buffer)
        globals->faults.buffer->retiree.in_use = has_graphs;
    cj_buffer_retire(gpu, globals->faults.buffer);
    pthread_mutex_destroy(&globals->faults.lock);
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
    bool has_riders;
} sending;

static bool needs_scratch(const sending *s, const cj_image_constant *table) {
    return s->values[table->value].generation == 0 && !(table->rides && s->has_riders);
}

/* Gives offsets to the launch's own tables from one kind of memory, and returns where they end. */
static size_t lay_out(const sending *s, bool on_device, size_t end) {
    for (uint32_t i = 0; i < s->image->global_count; i++) {
        const cj_image_constant *const table = &s->tables[i];
        if (!needs_scratch(s, table) || table->on_device != on_device)
            continue;
        s->addresses[i] = cj_align_up(end, table->alignment);
        end = s->addresses[i] + cj_global_bytes(table, &s->values[table->value]);
    }
    return end;
}

/* What is compared is not copied, so a change near the end costs no more than one at the start. */
static uint32_t count_unchanged(const unsigned char *staged, const cj_payload *value) {
    enum { BLOCK = 4096 };
    if (value->bytes < BLOCK || value->rows || !value->data)
        return 0;
    for (uint32_t same = 0; same < value->bytes; same += BLOCK) {
        const uint32_t left = value->bytes - same;
        if (memcmp(staged + same, (const char *)value->data + same, left < BLOCK ? left : BLOCK) !=
            0)
            return same;
    }
    return value->bytes;
}

typedef struct span {
    uint32_t from, to;
} span;

/* Gives which of the table's bytes to write. The latest launch may have left the others there. */
static span take_slot(cj_lane *lane, uint32_t index, size_t offset, const cj_image_constant *table,
                      const cj_payload *value) {
    span needed = {0, cj_global_bytes(table, value)};
    if (index >= CJ_LANE_SLOTS)
        return needed;
    cj_lane_slot *const slot = &lane->slots[index];
    if (index >= lane->slot_count || slot->offset != offset || slot->bytes != needed.to ||
        slot->initial_hash != table->initial_hash || slot->on_device != table->on_device)
        *slot = (cj_lane_slot){offset, table->initial_hash, needed.to, 0, table->on_device};
    else if (!table->on_device)
        needed.from = count_unchanged(lane->staging + offset, value);
    needed.to = cj_bytes_to_write(&slot->tail_bytes, needed.to, value);
    return needed;
}

static void stage(unsigned char *out, cj_payload value, const char *initial, span part) {
    if (part.from > 0) {
        value.data = (const char *)value.data + part.from;
        value.bytes -= part.from;
    }
    cj_payload_write(&value, initial ? initial + part.from : NULL, out, part.to - part.from);
}

/* Turns the offsets into addresses, and counts the tables. */
static cj_status write_own(const sending *s, uint32_t *count) {
    cj_batch batch = {.gpu = s->gpu, .stream = s->stream};
    for (uint32_t i = 0; i < s->image->global_count; i++) {
        const cj_image_constant *const table = &s->tables[i];
        const cj_payload *const value = &s->values[table->value];
        if (!needs_scratch(s, table))
            continue;
        const size_t offset = s->addresses[i];
        const span part = take_slot(s->lane, (*count)++, offset, table, value);
        s->addresses[i] += s->lane->scratch->address;
        if (table->on_device) {
            CJ_TRY(cj_upload_from_device(s->gpu, s->addresses[i], s->image, table, value, part.to,
                                         (cj_streams){s->stream, s->stream}));
        } else if (part.to > part.from) {
            unsigned char *const staged = s->lane->staging + offset + part.from;
            stage(staged, *value, cj_image_initial(s->image, table), part);
            CJ_TRY(cj_batch_add(&batch, s->addresses[i] + part.from, staged, part.to - part.from));
        }
    }
    return cj_batch_send(&batch);
}

/* Those from the host lie together, so that one copy can serve them all. */
static cj_status send_own(const sending *s) {
    const size_t staged = lay_out(s, false, 0);
    const size_t bytes = lay_out(s, true, staged);
    if (bytes == 0)
        return CJ_OK;
    CJ_TRY(cj_lane_reserve(s->gpu, s->lane, bytes, staged));
    uint32_t count = 0;
    const cj_status status = write_own(s, &count);
    s->lane->slot_count = status == CJ_OK ? count : 0;
    return status;
}

cj_status cj_globals_send(cj_gpu *gpu, cj_seat *seat, CUstream stream, const cj_image *image,
                          const cj_payload *values, cj_riders riders, CUdeviceptr *addresses,
                          bool *watched) {
    const sending s = {gpu,    seat->item, stream,          image, cj_image_globals(image),
                       values, addresses,  riders.count > 0};
    const cj_visitor visitor = {gpu, seat, s.lane->bit, stream};
    for (uint32_t i = 0; i < image->global_count; i++) {
        const cj_payload *const value = &values[s.tables[i].value];
        if (value->generation == 0 || (s.tables[i].rides && s.has_riders))
            continue;
        *watched = true;
        CJ_TRY(cj_resident_address(&gpu->globals->residents, &visitor, image, &s.tables[i], value,
                                   &addresses[i]));
    }
    return send_own(&s);
}
