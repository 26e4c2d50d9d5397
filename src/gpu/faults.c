/* The record in which an engine's checked kernels note their reads out of bounds, and its report.
 */
#include <inttypes.h>
#include <stdio.h>

#include "gpu/internal.h"

static cj_status clear(void *user, CUstream stream) {
    cj_gpu *const gpu = user;
    return cj_upload_tail(gpu, gpu->globals->faults.buffer->address, NULL, 0, sizeof(cj_faults),
                          stream);
}

static cj_status create(cj_gpu *gpu, cj_fault_record *record) {
    bool pushed = false;
    CJ_TRY(cj_gpu_enter(gpu, &pushed));
    cj_status status =
        record->buffer ? CJ_OK : cj_buffer_new(gpu, sizeof(cj_faults), &record->buffer);
    if (status == CJ_OK)
        status = cj_gpu_aside(gpu, clear, gpu);
    cj_gpu_leave(gpu, pushed);
    CJ_TRY(status);
    record->storage.address = record->buffer->address;
    record->is_ready = true;
    return CJ_OK;
}

cj_status cj_gpu_use_faults(cj_gpu *gpu, cj_variable_storage **storage) {
    cj_fault_record *const record = &gpu->globals->faults;
    pthread_mutex_lock(&record->lock);
    const cj_status status = record->is_ready ? CJ_OK : create(gpu, record);
    pthread_mutex_unlock(&record->lock);
    CJ_TRY(status);
    record->storage.users++;
    *storage = &record->storage;
    return CJ_OK;
}

/* ---- The report ---- */

static void append_index(const char *noun, const uint32_t index[3]) {
    if (index[1] == 0 && index[2] == 0)
        cj_error_append("%s %u", noun, index[0]);
    else
        cj_error_append("%s (%u, %u, %u)", noun, index[0], index[1], index[2]);
}

static void append_read(const cj_faults *f) {
    const bool in_rows = f->row == CJ_FAULT_IN_ROWS;
    const int64_t each = in_rows                      ? (int64_t)sizeof(uint32_t)
                         : f->table.element_bytes > 0 ? f->table.element_bytes
                                                      : 1;
    const int64_t index = cj_floor_divide(f->offset, each);
    const char *const unit = in_rows ? "row" : f->table.element_bytes > 0 ? "element" : "byte";
    if (in_rows || (f->row == 0 && f->table.element_bytes == 0))
        cj_error_append("%s %" PRId64 " of %s, but it", unit, index, f->table.text);
    else if (f->row > 0)
        cj_error_append("CJ_ROW(%s, %u)[%" PRId64 "], but that row", f->table.text, f->row - 1,
                        index);
    else
        cj_error_append("%s[%" PRId64 "], but it", f->table.text, index);
    cj_error_append(" has %s %s%s", cj_digits((uint64_t)(f->bytes / each)).text, unit,
                    f->bytes == each ? "" : "s");
}

static cj_status report(cj_faults *f, uint64_t count) {
    enum { LAST = sizeof f->file.text - 1 };
    f->file.text[LAST] = f->kernel.text[LAST] = f->table.text[LAST] = '\0';
    cj_error_start("%s:", f->file.text);
    if (f->line > 0)
        cj_error_append("%u:", f->line);
    cj_error_append(" kernel \"%s\" read ", f->kernel.text);
    append_read(f);
    cj_error_append(" (");
    if (f->item > 0)
        cj_error_append("item %u, ", f->item - 1);
    append_index("block", f->block);
    append_index(", thread", f->thread);
    if (count > 1)
        cj_error_append("; %s such reads", cj_digits(count).text);
    cj_error_append(")");
    return CJ_ERROR_RANGE;
}

/* A copy takes its bytes in any order, so the details are read only after the state. The caller
 * holds the lock. */
static cj_status take(cj_gpu *gpu, cj_fault_record *record, CUstream stream) {
    static const uint32_t none = CJ_NO_FAULT;
    char *start = NULL;
    cj_faults found;
    memcpy(&start, &record->storage.address, sizeof start);
    char *const state = start + offsetof(cj_faults, state);
    CJ_TRY(cj_gpu_download(gpu, &found.state, state, sizeof found.state, stream));
    if (found.state != CJ_FAULT_WRITTEN)
        return CJ_OK;
    CJ_TRY(cj_gpu_download(gpu, &found, start, sizeof found, stream));
    CJ_TRY(cj_gpu_upload(gpu, state, &none, sizeof none, stream));
    const uint64_t count = found.count - record->reported;
    record->reported = found.count;
    return report(&found, count);
}

cj_status cj_gpu_report_faults(cj_gpu *gpu, CUstream stream) {
    cj_fault_record *const record = &gpu->globals->faults;
    if (!record->is_ready)
        return CJ_OK;
    pthread_mutex_lock(&record->lock);
    const cj_status status = take(gpu, record, stream);
    pthread_mutex_unlock(&record->lock);
    return status;
}
