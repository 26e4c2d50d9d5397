/* Reads device arrays. PyTorch's and CuPy's take no Python code, and _arrays.py describes the rest.
 */
#include "native.h"

#include "dlpack.h"

enum { ANY_DEVICE = -1, CODE_BITS = 8, BYTE_BITS = 8 };

/* What every protocol gives. */
typedef struct description {
    py_array array;
    long long code; /* its elements' bits, and below them DLPack's kind */
    int device;
    bool contiguous, has_stream;
    void *stream;
} description;

/* One of the hooks' dictionaries, with the entry that it gave last. */
typedef struct memo {
    PyObject *key, *value;
} memo;

/* Borrowed, as no entry is ever dropped. */
static PyObject *look_up(PyObject *dictionary, memo *last, PyObject *key) {
    if (key == last->key)
        return last->value;
    PyObject *const value = PyObject_GetItem(dictionary, key);
    if (!value)
        return NULL;
    const memo before = *last;
    *last = (memo){Py_NewRef(key), value};
    Py_XDECREF(before.key);
    Py_XDECREF(before.value);
    return value;
}

/* ---- DLPack ---- */

static py_found read_tensor(const dl_tensor *tensor, description *d) {
    d->array.on_device = tensor->device_type == DL_CUDA || tensor->device_type == DL_CUDA_MANAGED;
    if (!d->array.on_device && tensor->device_type != DL_CPU)
        return PY_ABSENT;
    const long long bits = (long long)tensor->bits * tensor->lanes;
    int64_t count = 1;
    bool in_order = true;
    for (int axis = tensor->ndim; axis-- > 0; count *= tensor->shape[axis])
        in_order &= !tensor->strides || tensor->shape[axis] == 1 || tensor->strides[axis] == count;
    d->array.data = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
    d->array.bytes = (size_t)(count * bits / BYTE_BITS);
    d->array.length = tensor->ndim > 0 ? (size_t)tensor->shape[0] : 1;
    d->array.ndim = tensor->ndim;
    d->code = bits << CODE_BITS | tensor->code;
    d->device = tensor->device_type == DL_CUDA ? tensor->device_id : ANY_DEVICE;
    d->contiguous = in_order || count == 0;
    return PY_FOUND;
}

/* The capsule keeps its name, so that it frees the tensor when the call lets go of it. */
static py_found read_capsule(PyObject *capsule, description *d) {
    if (PyCapsule_IsValid(capsule, "dltensor"))
        return read_tensor(PyCapsule_GetPointer(capsule, "dltensor"), d);
    const dl_versioned *const versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (versioned && versioned->major == DL_MAJOR_VERSION)
        return read_tensor(&versioned->tensor, d);
    py_fail(CJ_ERROR_UNSUPPORTED, "its __dlpack__ gave no tensor of DLPack 0 or 1");
    return PY_FAILED;
}

/* PyTorch notes a conjugate in a flag, which DLPack lacks. */
static bool check_conjugate(py_call *call, PyObject *value) {
    if (!PyObject_HasAttrString(value, "is_conj"))
        return true;
    const PyObject *const answer = py_hold(call, PyObject_CallMethod(value, "is_conj", NULL));
    return answer == Py_True
               ? py_fail(CJ_ERROR_MISMATCH, "it is a lazy conjugate; pass its resolve_conj()")
               : answer != NULL;
}

static py_found read_exchanged(py_call *call, const dl_exchange *api, bool wants_stream,
                               PyObject *value, description *d) {
    dl_tensor tensor;
    if (api->view(value, &tensor) != 0)
        return PY_FAILED;
    const py_found found = read_tensor(&tensor, d);
    if (!d->array.on_device)
        return found;
    d->has_stream = wants_stream;
    return (!wants_stream ||
            api->current_stream(tensor.device_type, tensor.device_id, &d->stream) == 0) &&
                   (tensor.code != DL_COMPLEX || check_conjugate(call, value))
               ? PY_FOUND
               : PY_FAILED;
}

/* ---- CuPy, by its attributes, which is several times quicker than either protocol ---- */

/* How one type gives one attribute. Finding that out would take longer than reading it. */
typedef struct accessor {
    PyObject *type, *descriptor;
    descrgetfunc get; /* null unless C code holds the attribute */
} accessor;

static accessor find_accessor(PyTypeObject *type, PyObject *name) {
    accessor found = {Py_NewRef((PyObject *)type), PyObject_GetAttr((PyObject *)type, name), NULL};
    PyTypeObject *const kind = found.descriptor ? Py_TYPE(found.descriptor) : NULL;
    PyErr_Clear();
    if ((kind == &PyGetSetDescr_Type || kind == &PyMemberDescr_Type) &&
        (getattrofunc)PyType_GetSlot(type, Py_tp_getattro) == PyObject_GenericGetAttr)
        found.get = (descrgetfunc)PyType_GetSlot(kind, Py_tp_descr_get);
    return found;
}

/* The first type that is asked for a name keeps the quick way. */
static PyObject *attribute(PyObject *object, int name) {
    static accessor accessors[NAME_COUNT];
    const accessor *const known = &accessors[name];
    if (!known->type)
        accessors[name] = find_accessor(Py_TYPE(object), py_name[name]);
    return known->get && known->type == (PyObject *)Py_TYPE(object)
               ? known->get(known->descriptor, object, known->type)
               : PyObject_GetAttr(object, py_name[name]);
}

/* Takes over the reference. */
static bool take_integer(PyObject *number, long long *out) {
    *out = number ? PyLong_AsSsize_t(number) : -1;
    Py_XDECREF(number);
    return *out != -1 || !PyErr_Occurred();
}

static bool read_integer(PyObject *object, int name, long long *out) {
    return take_integer(attribute(object, name), out);
}

static bool measure_cupy(py_call *call, PyObject *value, py_array *array) {
    PyObject *const shape = py_hold(call, PyObject_GetAttr(value, py_name[NAME_shape]));
    const Py_ssize_t ndim = shape ? PyTuple_Size(shape) : -1;
    long long bytes = 0;
    long long length = 1;
    if (ndim < 0 || !read_integer(value, NAME_nbytes, &bytes) ||
        (ndim > 0 && !take_integer(PySequence_GetItem(shape, 0), &length)))
        return false;
    array->bytes = (size_t)bytes;
    array->length = (size_t)length;
    array->ndim = (int)ndim;
    return true;
}

static bool read_cupy_stream(PyObject *current_stream, description *d) {
    PyObject *const device = PyLong_FromLong(d->device);
    PyObject *const stream =
        device ? PyObject_CallFunctionObjArgs(current_stream, device, NULL) : NULL;
    long long handle = 0;
    d->has_stream = stream && read_integer(stream, NAME_ptr, &handle);
    memcpy(&d->stream, &handle, sizeof d->stream);
    Py_XDECREF(device);
    Py_XDECREF(stream);
    return d->has_stream;
}

static bool read_cupy(PyObject *value, description *d) {
    static memo last_code;
    PyObject *const memory = attribute(value, NAME_data);
    PyObject *const dtype = memory ? attribute(value, NAME_dtype) : NULL;
    long long address = 0;
    long long device = 0;
    long long contiguous = 0;
    const bool ok =
        dtype && take_integer(Py_XNewRef(look_up(py_hook.codes, &last_code, dtype)), &d->code) &&
        read_integer(memory, NAME_ptr, &address) && read_integer(memory, NAME_device_id, &device) &&
        read_integer(value, NAME__c_contiguous, &contiguous);
    memcpy(&d->array.data, &address, sizeof d->array.data);
    d->device = (int)device;
    d->contiguous = contiguous != 0;
    Py_XDECREF(memory);
    Py_XDECREF(dtype);
    return ok;
}

/* ---- Any other ---- */

static py_found read_described(py_call *call, PyObject *value, description *d) {
    PyObject *const answer = py_hold(call, PyObject_CallFunction(py_hook.describe, "ON", value,
                                                                 PyLong_FromVoidPtr(call->stream)));
    if (!answer || answer == Py_None)
        return answer ? PY_ABSENT : PY_FAILED;
    if (!PyTuple_Check(answer))
        return py_hold_export(call, value) ? read_capsule(answer, d) : PY_FAILED;
    Py_ssize_t bytes = 0;
    Py_ssize_t length = 0;
    int contiguous = 0;
    PyObject *stream = NULL;
    if (!PyArg_ParseTuple(answer, "O&nniLipO", py_as_address, &d->array.data, &bytes, &length,
                          &d->array.ndim, &d->code, &d->device, &contiguous, &stream))
        return PY_FAILED;
    d->array.bytes = (size_t)bytes;
    d->array.length = (size_t)length;
    d->contiguous = contiguous;
    d->has_stream = stream != Py_None;
    return !d->has_stream || py_as_address(stream, &d->stream) ? PY_FOUND : PY_FAILED;
}

static py_found describe(py_call *call, PyObject *value, bool measure, description *d) {
    static memo last_reader;
    PyObject *const reader = look_up(py_hook.readers, &last_reader, (PyObject *)Py_TYPE(value));
    if (!reader)
        return PY_FAILED;
    const bool wants_stream = !call->stream_given && reader != call->last_reader;
    py_found found = PY_FAILED;
    if (PyCapsule_CheckExact(reader)) {
        const dl_exchange *const api = PyCapsule_GetPointer(reader, "dlpack_exchange_api");
        if (api)
            found = api->major == DL_MAJOR_VERSION && api->view
                        ? read_exchanged(call, api, wants_stream, value, d)
                        : read_described(call, value, d);
    } else if (reader == Py_None) {
        return read_described(call, value, d);
    } else if (read_cupy(value, d) && (!wants_stream || read_cupy_stream(reader, d)) &&
               (!measure || measure_cupy(call, value, &d->array))) {
        found = PY_FOUND;
    }
    if (d->has_stream)
        call->last_reader = reader;
    return found;
}

/* ---- Checks ---- */

static bool check_elements(py_call *call, py_slot *slot, long long code) {
    if (code != slot->admitted &&
        !py_hold(call, PyObject_CallMethod((PyObject *)slot, "admit", "L", code)))
        return false;
    slot->admitted = code;
    return true;
}

static bool take_stream(py_call *call, const py_slot *slot, void *handle) {
    enum { LEGACY = 1 };
    cj_stream stream = (uintptr_t)handle == LEGACY ? NULL : handle;
    if (call->has_stream && stream != call->stream)
        return py_fail(CJ_ERROR_MISMATCH,
                       "%U is on stream %zu, and an earlier array on stream %zu; make one stream "
                       "current in both frameworks, or order them yourself and pass stream=",
                       slot->label, (size_t)stream, (size_t)call->stream);
    call->stream = stream;
    call->has_stream = true;
    return true;
}

static bool check(py_call *call, py_slot *slot, const description *d) {
    if (!check_elements(call, slot, d->code))
        return false;
    if (d->device != call->device && d->device != ANY_DEVICE && call->device != ANY_DEVICE)
        return py_fail(CJ_ERROR_MISMATCH,
                       "%U is on GPU %d, but the program is for GPU %d; move the array, or create "
                       "the program with device=%d",
                       slot->label, d->device, call->device, d->device);
    if (!d->contiguous)
        return py_fail(CJ_ERROR_MISMATCH,
                       "%U is not contiguous in C's order; pass a contiguous copy", slot->label);
    if ((uintptr_t)d->array.data & (slot->alignment - 1))
        return py_fail(CJ_ERROR_MISMATCH,
                       "%U is not aligned to %u bytes, as its type must be; pass a copy",
                       slot->label, slot->alignment);
    return !d->has_stream || call->stream_given || take_stream(call, slot, d->stream);
}

/* Whether a tensor on the host is a table as it stands. */
static bool is_table(const py_slot *slot, const description *d) {
    const int kind = slot->number == 'f' ? DL_FLOAT : DL_INT;
    return *slot->text && (slot->number == 'f' || slot->number == 'i') && d->contiguous &&
           d->code == ((long long)slot->size * BYTE_BITS << CODE_BITS | kind);
}

py_found py_read_device_array(py_call *call, py_slot *slot, PyObject *value, bool measure,
                              py_array *array) {
    description d = {.array.on_device = true};
    if (!py_hold(call, Py_NewRef(value)))
        return PY_FAILED;
    const py_found found = describe(call, value, measure, &d);
    if (found == PY_FAILED)
        py_blame("%U cannot be read", slot->label);
    *array = d.array;
    if (found == PY_FOUND && !array->on_device)
        return is_table(slot, &d) ? PY_FOUND : PY_ABSENT;
    return found != PY_FOUND || check(call, slot, &d) ? found : PY_FAILED;
}

bool py_read_pointers(py_call *call, PyObject *pointers) {
    const Py_ssize_t count = PySequence_Size(pointers);
    bool ok = count >= 0;
    for (Py_ssize_t i = 0; ok && i < count; i++) {
        PyObject *const pair = py_hold(call, PySequence_GetItem(pointers, i));
        PyObject *slot = NULL;
        PyObject *value = NULL;
        py_array array;
        ok = pair && PyArg_ParseTuple(pair, "OO", &slot, &value) && py_as_slot(slot) &&
             py_read_device_array(call, (py_slot *)slot, value, false, &array) != PY_FAILED;
    }
    return ok;
}
