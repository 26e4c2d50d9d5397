/* From a launch's `consts` to bindings. */
#include "native.h"

#include <math.h>

/* The start of an array in the ABI of NumPy 1 and 2. Asking for its buffer would take as long as
 * the rest of the binding. */
typedef struct numpy_array {
    PyObject ob_base;
    char *data;
    int ndim;
    const Py_ssize_t *shape, *strides;
    PyObject *base, *dtype;
    int flags;
} numpy_array;

enum { NUMPY_CONTIGUOUS = 0x1, NUMPY_ALIGNED = 0x100 };

/* Absent if a value is too large, which Python then reports. */
static py_found narrow(py_call *call, size_t count, py_array *array) {
    const double *const from = (const void *)array->data;
    float *const to = py_alloc(call, count, sizeof *to);
    bool overflows = false;
    if (!to)
        return PY_FAILED;
    for (size_t i = 0; i < count; i++) {
        to[i] = (float)from[i];
        overflows |= isinf(to[i]) && !isinf(from[i]);
    }
    array->data = (char *)to;
    array->bytes = count * sizeof *to;
    return overflows ? PY_ABSENT : PY_FOUND;
}

/* A gap between a dtype's fields may hide a member that is left out, which must be zero. */
static bool has_clear_gaps(const py_slot *slot, const py_array *array) {
    const char *const gaps = PyBytes_AsString(slot->gaps);
    bool is_set = false;
    for (size_t i = 0; i < slot->itemsize; i++)
        for (size_t at = i; gaps[i] && at < array->bytes; at += slot->itemsize)
            is_set |= array->data[at] != 0;
    return !is_set;
}

static py_found read_numpy(py_call *call, const py_slot *slot, PyObject *value, py_array *array) {
    const numpy_array *const given = (const numpy_array *)value;
    const int plain = NUMPY_CONTIGUOUS | NUMPY_ALIGNED;
    if ((given->flags & plain) != plain)
        return PY_ABSENT;
    size_t count = 1;
    for (int axis = 0; axis < given->ndim; axis++)
        count *= (size_t)given->shape[axis];
    *array = (py_array){given->data, count * slot->itemsize,
                        given->ndim > 0 ? (size_t)given->shape[0] : 1, given->ndim, false};
    if (given->dtype == slot->dtype && (!slot->gaps || has_clear_gaps(slot, array)))
        return py_hold(call, Py_NewRef(value)) ? PY_FOUND : PY_FAILED;
    return given->dtype == py_hook.float64 && slot->number == 'f' && slot->size == sizeof(float)
               ? narrow(call, count, array)
               : PY_ABSENT;
}

static py_found read_list(py_call *call, const py_slot *slot, PyObject *list, py_array *array) {
    const size_t count = (size_t)PyList_Size(list);
    *array = (py_array){py_alloc(call, count, slot->size), count * slot->size, count, 1, false};
    bool ok = array->data != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        PyObject *const item = PySequence_GetItem(list, (Py_ssize_t)i);
        ok = item && py_read_number(slot, item, array->data + i * slot->size);
        Py_XDECREF(item);
    }
    return PyErr_Occurred() ? PY_FAILED : ok ? PY_FOUND : PY_ABSENT;
}

static py_found read_unconverted(py_call *call, py_slot *slot, PyObject *value, py_array *array) {
    if ((PyObject *)Py_TYPE(value) == py_hook.ndarray)
        return read_numpy(call, slot, value, array);
    if (PyList_CheckExact(value) && slot->number != ' ')
        return read_list(call, slot, value, array);
    *array = (py_array){py_alloc(call, 1, sizeof(uint64_t)), slot->size, 1, 0, false};
    if (!array->data)
        return PY_FAILED;
    return py_read_number(slot, value, array->data)
               ? PY_FOUND
               : py_read_device_array(call, slot, value, true, array);
}

bool py_read_array(py_call *call, py_slot *slot, PyObject *value, py_array *array) {
    const py_found found = (PyObject *)Py_TYPE(value) == py_hook.ndarray
                               ? PY_ABSENT
                               : py_read_device_array(call, slot, value, true, array);
    if (found != PY_ABSENT)
        return found == PY_FOUND;
    const Py_buffer *const buffer = py_hold_buffer(call, value);
    if (buffer)
        *array = (py_array){buffer->buf, (size_t)buffer->len,
                            buffer->ndim > 0 ? (size_t)buffer->shape[0] : 1, buffer->ndim, false};
    return buffer != NULL;
}

bool py_bind_array(const py_slot *slot, const py_array *array, bool by_rows, cj_binding *binding) {
    /* The library then compares a row's size with the one in the variant that runs. */
    const bool has_rows = array->bytes > 0 && (by_rows || (slot->rows && array->ndim > 1));
    const size_t each = has_rows ? array->bytes / array->length : slot->size;
    if (each > UINT32_MAX || array->bytes % each != 0)
        return py_fail(CJ_ERROR_MISMATCH,
                       "%U has elements of %u bytes, but %zu bytes were passed; pass a whole "
                       "number of elements",
                       slot->label, slot->size, array->bytes);
    *binding = (cj_binding){.name = slot->text,
                            .data = array->data,
                            .count = array->bytes / each,
                            .element_size = (uint32_t)each,
                            .kind = each == slot->size ? (cj_kind)slot->kind : CJ_KIND_ANY,
                            .form = slot->scalar ? CJ_FORM_SCALAR : CJ_FORM_ARRAY,
                            .memory = array->on_device ? CJ_MEMORY_DEVICE : CJ_MEMORY_HOST};
    return true;
}

static bool make_ragged(py_call *call, const py_slot *slot, PyObject *offsets, size_t length,
                        cj_binding *binding) {
    const Py_buffer *const buffer = py_hold_buffer(call, offsets);
    if (!buffer)
        return false;
    const int64_t *const starts = buffer->buf;
    const size_t count = (size_t)buffer->len / sizeof *starts;
    if (count == 0 || (uint64_t)starts[count - 1] > length)
        return py_fail(CJ_ERROR_INVALID,
                       "the offsets of %U must end within its %zu elements; give one more than "
                       "there are rows",
                       slot->label, length);
    binding->form = CJ_FORM_OFFSETS;
    binding->extents = starts;
    binding->extent_size = sizeof *starts;
    binding->count = count - 1;
    return true;
}

/* Python gives a _slots.Converted. */
static bool convert_table(py_call *call, py_slot *slot, PyObject *value, cj_binding *binding) {
    PyObject *const converted =
        py_hold(call, PyObject_CallMethod((PyObject *)slot, "convert", "(O)", value));
    PyObject *data = NULL;
    PyObject *offsets = NULL;
    PyObject *pointers = NULL;
    PyObject *layout = NULL;
    int home = 0;
    py_array array;
    if (!converted ||
        !PyArg_ParseTuple(converted, "OOiOO", &data, &offsets, &home, &pointers, &layout) ||
        !py_read_pointers(call, pointers))
        return false;
    if (PyLong_Check(data) && !call->takes_counts)
        return py_fail(CJ_ERROR_INVALID,
                       "%U is a Count, which has no data and is only for warm, explain and "
                       "occupancy; pass the values",
                       slot->label);
    if (PyLong_Check(data)) {
        *binding =
            (cj_binding){.name = slot->text, .count = PyLong_AsSize_t(data), .home = (cj_home)home};
        return !PyErr_Occurred();
    }
    if (!py_read_array(call, slot, data, &array) ||
        !py_bind_array(slot, &array, offsets != Py_None, binding))
        return false;
    binding->home = (cj_home)home;
    return offsets == Py_None || make_ragged(call, slot, offsets, array.length, binding);
}

bool py_read_table(py_call *call, py_slot *slot, PyObject *value, cj_binding *binding) {
    py_array array;
    const py_found found = read_unconverted(call, slot, value, &array);
    return found == PY_ABSENT ? convert_table(call, slot, value, binding)
                              : found == PY_FOUND && py_bind_array(slot, &array, false, binding);
}

static PyObject *as_dict(py_call *call, PyObject *consts) {
    if (PyDict_Check(consts))
        return consts;
    PyObject *const copy = py_hold(call, PyDict_New());
    if (copy && PyDict_Update(copy, consts) == 0)
        return copy;
    py_blame("consts must map names to values");
    return NULL;
}

/* No slot ever leaves its dictionary. */
static py_slot *slot_named(py_call *call, PyObject *slots, PyObject *name) {
    PyObject *const known = PyDict_GetItemWithError(slots, name);
    if (known || PyErr_Occurred())
        return py_as_slot(known);
    return py_as_slot(py_hold(call, PyObject_GetItem(slots, name)));
}

bool py_read_tables(py_call *call, PyObject *slots, PyObject *consts, const cj_binding **bindings,
                    size_t *count) {
    *bindings = NULL;
    *count = 0;
    if (!consts || consts == Py_None)
        return true;
    PyObject *const dict = as_dict(call, consts);
    const size_t most = dict ? (size_t)PyDict_Size(dict) : 0;
    cj_binding *const list = dict ? py_alloc(call, most, sizeof *list) : NULL;
    PyObject *name = NULL;
    PyObject *value = NULL;
    bool ok = (*bindings = list) != NULL;
    for (Py_ssize_t at = 0; ok && *count < most && PyDict_Next(dict, &at, &name, &value);) {
        /* Python code may run, and change the dictionary. */
        Py_INCREF(name);
        Py_INCREF(value);
        py_slot *const slot = slot_named(call, slots, name);
        ok = slot && py_read_table(call, slot, value, &list[(*count)++]);
        Py_DECREF(name);
        Py_DECREF(value);
    }
    return ok;
}
