/* Packs a batch's items and their tables into one block, and runs them in one launch. A batch that
 * is too large for one takes several. */
#include <stdlib.h>

#include "gpu/internal.h"

enum {
    /* What a launch takes beyond its largest item. The next is packed while this one is copied. */
    CHUNK_BYTES = 4 << 20,
    /* A larger kept value is read from its resident, and not sent with each batch. */
    LARGEST_PACKED_KEPT = 4096,
    /* For each table, so many of its values are looked for among those that were sent. */
    SENT_PLACES = 32
};

/* A table that this launch has already, by where its bytes came from. */
typedef struct sent {
    const cj_payload *value;
    CUdeviceptr address;
} sent;

/* A table in device memory, which is copied once the host's bytes are there. */
typedef struct device_copy {
    const cj_image_constant *table;
    const cj_payload *value;
    CUdeviceptr to;
} device_copy;

typedef struct packer {
    cj_gpu *gpu;
    cj_runnable *runnable;
    const cj_image *image;
    cj_module *module;
    CUstream stream;
    const cj_batch_item *items, *end; /* those that are not launched yet */
    size_t item_bytes;                /* of one, without its tables */
    cj_visitor visitor;               /* with no seat under capture */
    bool watched;

    /* For one launch. */
    unsigned char *staging;
    CUdeviceptr address;
    size_t used, capacity;
    cj_item_entry *entries;
    uint32_t count, blocks;
    device_copy *copies;
    size_t copy_count;
    sent *sent;
    CUdeviceptr *pointers; /* the image's */
} packer;

static bool is_resident(const packer *p, const cj_payload *value) {
    return value->generation != 0 && value->bytes > LARGEST_PACKED_KEPT && p->visitor.seat;
}

/* The most that an item takes, with its entry and all padding. */
static size_t most_bytes(const packer *p, const cj_batch_item *item) {
    const cj_image_constant *const tables = cj_image_globals(p->image);
    size_t bytes = p->item_bytes + CJ_VECTOR_BYTES + 2 * sizeof(cj_item_entry);
    for (const cj_image_constant *table = tables; table < tables + p->image->global_count; table++)
        if (!is_resident(p, &item->values[table->value]))
            bytes += cj_global_bytes(table, &item->values[table->value]) + table->alignment;
    return bytes;
}

static size_t capacity_for(const packer *p) {
    size_t largest = 0;
    size_t total = 0;
    for (const cj_batch_item *item = p->items; item < p->end && total < largest + CHUNK_BYTES;
         item++) {
        const size_t bytes = most_bytes(p, item);
        largest = bytes > largest ? bytes : largest;
        total += bytes;
    }
    return total < largest + CHUNK_BYTES ? total : largest + CHUNK_BYTES;
}

/* ---- Packing ---- */

static sent *place_of(const packer *p, const cj_image_constant *table, const cj_payload *value) {
    static const uint64_t spread = 0x9E3779B97F4A7C15;
    const void *const from = value->rows ? value->rows->data : value->data;
    return &p->sent[(size_t)(table - cj_image_globals(p->image)) * SENT_PLACES +
                    ((uintptr_t)from * spread >> 32) % SENT_PLACES];
}

static bool is_sent(const sent *known, const cj_payload *value) {
    if (!known->value || known->value->data != value->data || known->value->bytes != value->bytes)
        return false;
    const cj_binding *const a = known->value->rows;
    const cj_binding *const b = value->rows;
    return a == b || (a && b && memcmp(a, b, sizeof *a) == 0);
}

static size_t take_room(packer *p, size_t bytes, size_t alignment) {
    const size_t offset = cj_align_up(p->used, alignment);
    p->used = offset + bytes;
    return offset;
}

static cj_status add_table(packer *p, const cj_image_constant *table, const cj_payload *value,
                           CUdeviceptr *address) {
    sent *const known = place_of(p, table, value);
    const size_t bytes = cj_global_bytes(table, value);
    if (is_sent(known, value)) {
        *address = known->address;
        return CJ_OK;
    }
    if (is_resident(p, value)) {
        p->watched = true;
        CJ_TRY(cj_resident_address(&p->gpu->globals->residents, &p->visitor, p->image, table, value,
                                   address));
    } else {
        const size_t offset = take_room(p, bytes, table->alignment);
        *address = p->address + offset;
        if (table->on_device)
            p->copies[p->copy_count++] = (device_copy){table, value, *address};
        cj_payload_write(table->on_device ? &(cj_payload){0} : value,
                         cj_image_initial(p->image, table), p->staging + offset, bytes);
    }
    *known = (sent){value, *address};
    return CJ_OK;
}

static void write_item(const packer *p, const cj_batch_item *item, unsigned char *out) {
    const cj_image *const image = p->image;
    const cj_dim grid = item->desc->grid;
    const cj_item_head head = {{(uint32_t)grid.x, (uint32_t)grid.y, (uint32_t)grid.z},
                               item->index + 1};
    memcpy(out, &head, sizeof head);
    size_t used = sizeof head;
    for (const cj_arg *arg = item->desc->args; arg < item->desc->args + image->arg_count; arg++) {
        used = cj_item_arg_offset(used, arg->size);
        memcpy(out + used, arg->data, arg->size);
        used += arg->size;
    }
    for (uint32_t i = 0; i < image->param_count; i++)
        cj_write_slot(image, &cj_image_constants(image)[i], item->values, p->pointers,
                      out + cj_image_constants(image)[i].offset);
}

/* Only the tables that are new to this launch take room. */
static bool has_room(const packer *p, const cj_batch_item *item) {
    const cj_image_constant *const tables = cj_image_globals(p->image);
    const size_t room = p->capacity - p->used - p->count * sizeof(cj_item_entry);
    size_t bytes = most_bytes(p, item);
    for (const cj_image_constant *table = tables;
         bytes > room && table < tables + p->image->global_count; table++) {
        const cj_payload *const value = &item->values[table->value];
        if (!is_resident(p, value) && is_sent(place_of(p, table, value), value))
            bytes -= cj_global_bytes(table, value);
    }
    return bytes <= room && cj_blocks_in(item->desc->grid) <= INT32_MAX - p->blocks;
}

/* The first item always has room. */
static cj_status pack(packer *p) {
    const cj_image_constant *const tables = cj_image_globals(p->image);
    p->used = p->copy_count = p->count = p->blocks = 0;
    memset(p->sent, 0, (size_t)p->image->global_count * SENT_PLACES * sizeof *p->sent);
    for (; p->items < p->end && has_room(p, p->items); p->items++) {
        for (uint32_t i = 0; i < p->image->global_count; i++)
            CJ_TRY(add_table(p, &tables[i], &p->items->values[tables[i].value], &p->pointers[i]));
        const size_t offset = take_room(p, p->item_bytes, CJ_VECTOR_BYTES);
        write_item(p, p->items, p->staging + offset);
        p->entries[p->count++] =
            (cj_item_entry){p->address + offset, p->blocks, (uint32_t)p->items->desc->grid.x};
        p->blocks += (uint32_t)cj_blocks_in(p->items->desc->grid);
    }
    const size_t bytes = p->count * sizeof *p->entries;
    memcpy(p->staging + take_room(p, bytes, sizeof *p->entries), p->entries, bytes);
    return CJ_OK;
}

/* ---- Launching ---- */

static cj_status send(void *user, CUstream from_host) {
    packer *const p = user;
    CJ_TRY(pack(p));
    CJ_TRY(cj_upload_bytes(p->gpu, p->address, p->staging, p->used, from_host));
    for (const device_copy *copy = p->copies; copy < p->copies + p->copy_count; copy++)
        CJ_TRY(cj_upload_from_device(p->gpu, copy->to, p->image, copy->table, copy->value, 0,
                                     (cj_streams){from_host, p->stream}));
    return CJ_OK;
}

static cj_status send_in_lane(packer *p) {
    cj_lane *const lane = p->visitor.seat->item;
    CJ_TRY(cj_lane_reserve(p->gpu, lane, p->capacity, p->capacity));
    lane->slot_count = 0;
    p->staging = lane->staging;
    p->address = lane->scratch->address;
    return send(p, p->stream);
}

static cj_status send_captured(packer *p) {
    CJ_TRY(cj_capture_buffer(p->gpu, p->runnable, p->module, p->stream, p->capacity, &p->address));
    if (!(p->staging = calloc(1, p->capacity)))
        return cj_fail_memory();
    const cj_status status = cj_gpu_aside(p->gpu, send, p);
    free(p->staging);
    return status;
}

static cj_status launch_all(packer *p, size_t *launched) {
    while (p->items < p->end) {
        cj_launch_desc desc = *p->items->desc;
        p->capacity = capacity_for(p);
        CJ_TRY(p->visitor.seat ? send_in_lane(p) : send_captured(p));
        CUdeviceptr entries = p->address + p->used - p->count * sizeof *p->entries;
        desc.grid = (cj_dim){p->blocks, 1, 1};
        CJ_TRY(cj_launch_module(p->gpu, p->module, &desc, (void *[]){&entries, &p->count}));
        *launched += p->count;
        /* The next part may replace the lane's buffer, which is freed after this event. */
        if (p->visitor.seat && p->items < p->end)
            cj_seat_record(p->gpu, p->visitor.seat, p->stream);
    }
    return CJ_OK;
}

static cj_status submit(packer *p, size_t *launched) {
    const cj_driver *const cu = p->gpu->cu;
    CUstreamCaptureStatus capturing = CU_STREAM_CAPTURE_STATUS_NONE;
    unsigned long long id = 0;
    CJ_TRY(cj_driver_check(cu, cu->cuStreamIsCapturing(p->stream, &capturing), "use the stream"));
    CJ_TRY(cj_pool_only(p->gpu, p->runnable, &p->module));
    cj_variable_addresses(p->runnable, p->pointers);
    if (capturing != CU_STREAM_CAPTURE_STATUS_NONE)
        return launch_all(p, launched);
    CJ_TRY(cj_driver_check(cu, cu->cuStreamGetId(p->stream, &id), "use the stream"));
    cj_seat *seat = cj_seat_find(&p->gpu->globals->lanes.seats, id);
    CJ_TRY(seat ? CJ_OK : cj_lane_claim(p->gpu, p->stream, id, &seat));
    p->visitor = (cj_visitor){p->gpu, seat, ((const cj_lane *)seat->item)->bit, p->stream};
    const cj_status status = launch_all(p, launched);
    cj_seat_leave(p->gpu, seat, p->stream, p->watched);
    return status;
}

static size_t item_bytes_of(const cj_image *image) {
    const cj_type *const args = cj_image_at(image, image->args);
    size_t used = sizeof(cj_item_head);
    for (size_t i = 0; i < image->arg_count; i++)
        used = cj_item_arg_offset(used, args[i].size) + args[i].size;
    return used > image->param_bytes ? used : image->param_bytes;
}

cj_status cj_submit_batch(cj_gpu *gpu, cj_runnable *runnable, const cj_batch_item *items,
                          size_t count, size_t *launched) {
    const cj_image *const image = runnable->image;
    size_t on_device = 0;
    for (uint32_t i = 0; i < image->global_count; i++)
        on_device += cj_image_globals(image)[i].on_device;
    CJ_LIST(cj_item_entry, entries, count);
    CJ_LIST(device_copy, copies, count * on_device);
    CJ_LIST(sent, known, (size_t)image->global_count * SENT_PLACES);
    CJ_LIST(CUdeviceptr, pointers, image->pointer_count);
    packer p = {.gpu = gpu,
                .runnable = runnable,
                .image = image,
                .stream = items->desc->stream,
                .items = items,
                .end = items + count,
                .item_bytes = item_bytes_of(image),
                .entries = entries,
                .copies = copies,
                .sent = known,
                .pointers = pointers};
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    const cj_status status = submit(&p, launched);
    cj_gpu_leave(gpu, pushed);
    return status;
}
