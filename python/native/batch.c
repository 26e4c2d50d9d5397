/* Fills a batch column by column: one argument or constant at a time, for all the items. _batch.py
 * makes the columns, and has checked their lengths. */
#include "native.h"

typedef enum column_form {
    SAME,    /* one value for all items */
    OBJECTS, /* a tuple, with a value for each */
    NUMBERS, /* a buffer with an element for each, converted already */
    SLICES   /* an array, and one more offset than there are items */
} column_form;

typedef struct column {
    py_slot *slot;
    int form, home;
    PyObject *value, *offsets;
} column;

typedef struct batch {
    py_call call;
    const py_kernel *kernel;
    size_t count, arg_count, const_count;
    cj_launch_desc *items;
    cj_arg *args;
    cj_binding *bindings;
} batch;

static bool read_column(batch *b, PyObject *tuple, column *c) {
    PyObject *slot = NULL;
    PyObject *pointers = NULL;
    *c = (column){0};
    return PyArg_ParseTuple(tuple, "OiOOOi", &slot, &c->form, &c->value, &c->offsets, &pointers,
                            &c->home) &&
           py_read_pointers(&b->call, pointers) && (c->slot = py_as_slot(slot));
}

static const void *read_buffer(batch *b, PyObject *object, size_t bytes) {
    const Py_buffer *const buffer = py_hold_buffer(&b->call, object);
    if (buffer && (size_t)buffer->len != bytes)
        py_fail(CJ_ERROR_INTERNAL, "a batch's column has the wrong size");
    return buffer && (size_t)buffer->len == bytes ? buffer->buf : NULL;
}

static PyObject *item_of(const column *c, size_t index) {
    return PyTuple_GetItem(c->value, (Py_ssize_t)index);
}

static bool blame_item(size_t index) {
    return py_blame("item %zu", index);
}

/* Gives offsets that are in order, and within the array. */
static const int64_t *read_slices(batch *b, const column *c, py_array *array) {
    const int64_t *const offsets =
        py_read_array(&b->call, c->slot, c->value, array)
            ? read_buffer(b, c->offsets, (b->count + 1) * sizeof(int64_t))
            : NULL;
    for (size_t i = 0; offsets && i < b->count; i++)
        if (offsets[i] < 0 || offsets[i + 1] < offsets[i] ||
            (uint64_t)offsets[i + 1] > array->length) {
            py_fail(CJ_ERROR_INVALID,
                    "item %zu: %U is the slice %lld:%lld of an array of length %zu; offsets must "
                    "lie within it, and must not decrease",
                    i, c->slot->label, (long long)offsets[i], (long long)offsets[i + 1],
                    array->length);
            return NULL;
        }
    return offsets;
}

static size_t pitch_of(const py_array *array) {
    return array->length > 0 ? array->bytes / array->length : 0;
}

/* ---- Arguments. `first` is the first item's. ---- */

static bool slice_pointers(batch *b, const column *c, cj_arg *first) {
    py_array array;
    const int64_t *const offsets = read_slices(b, c, &array);
    uintptr_t *const pointers = offsets ? py_alloc(&b->call, b->count, sizeof *pointers) : NULL;
    if (!pointers)
        return false;
    const size_t pitch = pitch_of(&array);
    for (size_t i = 0; i < b->count; i++) {
        pointers[i] = (uintptr_t)array.data + (size_t)offsets[i] * pitch;
        if (pointers[i] & (c->slot->alignment - 1))
            return py_fail(CJ_ERROR_MISMATCH,
                           "item %zu: %U is not aligned to %u bytes, as its type must be", i,
                           c->slot->label, c->slot->alignment);
        first[i * b->arg_count] = (cj_arg){&pointers[i], sizeof *pointers, CJ_KIND_POINTER, 0};
    }
    return true;
}

static bool fill_arg(batch *b, const column *c, cj_arg *first) {
    if (c->form == SLICES)
        return slice_pointers(b, c, first);
    if (c->form == NUMBERS) {
        const uint32_t size = c->slot->size;
        const char *const numbers = read_buffer(b, c->value, b->count * size);
        for (size_t i = 0; numbers && i < b->count; i++)
            first[i * b->arg_count] = (cj_arg){numbers + i * size, size, (cj_kind)c->slot->kind, 0};
        return numbers != NULL;
    }
    if (c->form == SAME && !py_read_arg(&b->call, c->slot, c->value, first))
        return false;
    for (size_t i = 0; i < b->count; i++)
        if (c->form == SAME)
            first[i * b->arg_count] = *first;
        else if (!py_read_arg(&b->call, c->slot, item_of(c, i), &first[i * b->arg_count]))
            return blame_item(i);
    return true;
}

/* ---- Constants ---- */

static bool slice_tables(batch *b, const column *c, cj_binding *first) {
    py_array array;
    cj_binding whole;
    const int64_t *const offsets = read_slices(b, c, &array);
    if (!offsets || !py_bind_array(c->slot, &array, false, &whole))
        return false;
    const size_t pitch = pitch_of(&array);
    if (pitch % whole.element_size != 0)
        return py_fail(CJ_ERROR_MISMATCH,
                       "%U has elements of %u bytes, but its offsets count steps of %zu; reshape "
                       "the array, so that a step is a whole number of elements",
                       c->slot->label, whole.element_size, pitch);
    const size_t step = pitch / whole.element_size;
    for (size_t i = 0; i < b->count; i++) {
        cj_binding *const binding = &first[i * b->const_count];
        *binding = whole;
        binding->data = array.data ? array.data + (size_t)offsets[i] * pitch : NULL;
        binding->count = (size_t)(offsets[i + 1] - offsets[i]) * step;
    }
    return true;
}

static bool fill_table(batch *b, const column *c, cj_binding *first) {
    if (c->form == SLICES)
        return slice_tables(b, c, first);
    if (c->form == SAME && !py_read_table(&b->call, c->slot, c->value, first))
        return false;
    for (size_t i = 0; i < b->count; i++)
        if (c->form == SAME)
            first[i * b->const_count] = *first;
        else if (!py_read_table(&b->call, c->slot, item_of(c, i), &first[i * b->const_count]))
            return blame_item(i);
    return true;
}

static void set_homes(const batch *b, cj_home home, cj_binding *first) {
    for (size_t i = 0; home != CJ_HOME_AUTO && i < b->count; i++)
        first[i * b->const_count].home = home;
}

/* ---- Grids and value sets. The items have any that they share already. ---- */

static bool fill_grid(batch *b, PyObject *grids) {
    if (grids == Py_None)
        return true;
    const bool is_tuple = PyTuple_Check(grids);
    const cj_dim *const dims = is_tuple ? NULL : read_buffer(b, grids, b->count * sizeof *dims);
    if (!is_tuple && !dims)
        return false;
    for (size_t i = 0; i < b->count; i++)
        if (dims)
            b->items[i].grid = dims[i];
        else if (!py_read_dim(PyTuple_GetItem(grids, (Py_ssize_t)i), "grid", &b->items[i].grid))
            return blame_item(i);
    return true;
}

static bool fill_values(batch *b, PyObject *sets) {
    for (size_t i = 0; sets != Py_None && i < b->count; i++)
        if (!py_read_values(&b->call, b->kernel, PyTuple_GetItem(sets, (Py_ssize_t)i),
                            &b->items[i].values))
            return blame_item(i);
    return true;
}

static bool fill_columns(batch *b, PyObject *args, PyObject *consts) {
    column c;
    b->arg_count = (size_t)PyTuple_Size(args);
    b->const_count = (size_t)PyTuple_Size(consts);
    bool ok = (b->args = py_alloc(&b->call, b->count, b->arg_count * sizeof *b->args)) &&
              (b->bindings = py_alloc(&b->call, b->count, b->const_count * sizeof *b->bindings));
    for (size_t i = 0; ok && i < b->arg_count; i++)
        ok = read_column(b, PyTuple_GetItem(args, (Py_ssize_t)i), &c) &&
             fill_arg(b, &c, &b->args[i]);
    for (size_t i = 0; ok && i < b->const_count; i++) {
        ok = read_column(b, PyTuple_GetItem(consts, (Py_ssize_t)i), &c) &&
             fill_table(b, &c, &b->bindings[i]);
        if (ok)
            set_homes(b, (cj_home)c.home, &b->bindings[i]);
    }
    return ok;
}

static bool fill_items(batch *b, cj_launch_desc shared) {
    if (!(b->items = py_alloc(&b->call, b->count, sizeof *b->items)))
        return false;
    shared.stream = b->call.stream;
    shared.arg_count = b->arg_count;
    shared.const_count = b->const_count;
    for (size_t i = 0; i < b->count; i++) {
        b->items[i] = shared;
        b->items[i].args = b->args + i * b->arg_count;
        b->items[i].consts = b->bindings + i * b->const_count;
    }
    return true;
}

PyObject *py_kernel_batch(PyObject *self, PyObject *args, PyObject *given) {
    batch b = {.kernel = (const py_kernel *)self};
    Py_ssize_t count = 0;
    PyObject *arguments = NULL;
    PyObject *consts = NULL;
    PyObject *grids = NULL;
    PyObject *sets = NULL;
    py_keywords keywords;
    cj_launch_desc shared;
    if (!PyArg_ParseTuple(args, "nO!O!OO", &count, &PyTuple_Type, &arguments, &PyTuple_Type,
                          &consts, &grids, &sets))
        return NULL;
    if (count <= 0)
        Py_RETURN_NONE;
    b.count = (size_t)count;
    py_call_begin(&b.call, b.kernel->device);
    bool ok = py_read_keywords(given, keywords) &&
              py_read_desc(&b.call, b.kernel, keywords, &shared) &&
              fill_columns(&b, arguments, consts) && fill_items(&b, shared) &&
              fill_grid(&b, grids) && fill_values(&b, sets) && py_call_settle(&b.call);
    if (ok)
        PY_CALL(ok, cj_launch_batch(b.kernel->handle, b.items, b.count));
    py_call_end(&b.call);
    return py_none_if(ok);
}
