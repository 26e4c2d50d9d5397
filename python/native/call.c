/* What one call borrows. Other threads run while the library reads it, so the call holds it all. */
#include "native.h"

enum { ALIGNMENT = 16, BLOCK_BYTES = 65536, MOST_SPARE_BYTES = 16 << 20 };

typedef struct py_block {
    struct py_block *next;
    size_t bytes;
    _Alignas(ALIGNMENT) char room[];
} py_block;

typedef struct py_held {
    struct py_held *next;
    PyObject *object;
    Py_buffer *buffer;
    bool exported;
    cj_stream stream; /* that it was exported for */
} py_held;

void py_call_begin(py_call *call, int device) {
    memset(call, 0, offsetof(py_call, room));
    call->device = device;
    call->next = call->room;
    call->end = call->room + sizeof call->room;
}

/* The blocks of the latest call that needed any, under the GIL. Fresh pages can cost a large batch
 * more than all the rest. */
static py_block *spares;

static py_block *take_spare(size_t bytes) {
    py_block **link = &spares;
    while (*link && (*link)->bytes != bytes)
        link = &(*link)->next;
    py_block *const block = *link;
    if (block)
        *link = block->next;
    return block;
}

static void free_blocks(py_block *block) {
    for (py_block *next = NULL; block; block = next) {
        next = block->next;
        free(block);
    }
}

static void keep_blocks(py_block *blocks) {
    size_t bytes = 0;
    for (const py_block *block = blocks; block; block = block->next)
        bytes += block->bytes;
    free_blocks(bytes <= MOST_SPARE_BYTES ? spares : blocks);
    spares = bytes <= MOST_SPARE_BYTES ? blocks : spares;
}

/* Sizes are powers of two, so that a batch of about the same size finds its blocks. */
static void *add_block(py_call *call, size_t bytes) {
    size_t room = BLOCK_BYTES;
    while (room < bytes)
        room *= 2;
    py_block *block = take_spare(room);
    if (!block && !(block = malloc(sizeof *block + room)))
        return PyErr_NoMemory();
    block->next = call->blocks;
    block->bytes = room;
    call->blocks = block;
    call->next = block->room + bytes;
    call->end = block->room + room;
    return block->room;
}

void *py_alloc(py_call *call, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        return PyErr_NoMemory();
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > (size_t)(call->end - call->next))
        return add_block(call, bytes);
    call->next += bytes;
    return call->next - bytes;
}

PyObject *py_hold(py_call *call, PyObject *object) {
    py_held *const held = object ? py_alloc(call, 1, sizeof *held) : NULL;
    if (!held) {
        Py_XDECREF(object);
        return NULL;
    }
    *held = (py_held){.next = call->held, .object = object};
    call->held = held;
    return object;
}

const Py_buffer *py_hold_buffer(py_call *call, PyObject *object) {
    Py_buffer *const buffer = py_alloc(call, 1, sizeof *buffer);
    if (!buffer || !py_hold(call, Py_NewRef(object)) ||
        PyObject_GetBuffer(object, buffer, PyBUF_ND) < 0)
        return NULL;
    return call->held->buffer = buffer;
}

bool py_hold_export(py_call *call, PyObject *array) {
    if (!py_hold(call, Py_NewRef(array)))
        return false;
    call->held->exported = true;
    call->held->stream = call->stream;
    return true;
}

bool py_call_settle(py_call *call) {
    for (const py_held *held = call->held; held; held = held->next)
        if (held->exported && held->stream != call->stream &&
            !py_hold(call, PyObject_CallFunction(py_hook.describe, "ON", held->object,
                                                 PyLong_FromVoidPtr(call->stream))))
            return false;
    return true;
}

void py_call_end(py_call *call) {
    for (const py_held *held = call->held; held; held = held->next) {
        if (held->buffer)
            PyBuffer_Release(held->buffer);
        Py_DECREF(held->object);
    }
    if (call->blocks)
        keep_blocks(call->blocks);
}
