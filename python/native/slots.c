/* The base of _slots.Slot, and the reading of numbers and arguments. */
#include "native.h"

#include <math.h>

static int slot_init(PyObject *self, PyObject *args, PyObject *given) {
    py_slot *const slot = (py_slot *)self;
    PyObject *name = NULL;
    PyObject *label = NULL;
    if (slot->name || given) {
        PyErr_SetString(PyExc_TypeError, "a slot is set up once, by position");
        return -1;
    }
    if (!PyArg_ParseTuple(args, "UUIiCppI", &name, &label, &slot->size, &slot->kind, &slot->number,
                          &slot->rows, &slot->scalar, &slot->alignment) ||
        !PyArg_Parse(name, "s", &slot->text))
        return -1;
    slot->name = Py_NewRef(name);
    slot->label = Py_NewRef(label);
    return 0;
}

static void slot_dealloc(PyObject *self) {
    const py_slot *const slot = (py_slot *)self;
    Py_XDECREF(slot->name);
    Py_XDECREF(slot->label);
    Py_XDECREF(slot->dtype);
    Py_XDECREF(slot->gaps);
    py_free_instance(self);
}

static PyObject *slot_accept(PyObject *self, PyObject *args) {
    py_slot *const slot = (py_slot *)self;
    PyObject *const before = slot->dtype;
    PyObject *const gaps_before = slot->gaps;
    PyObject *dtype = NULL;
    PyObject *gaps = NULL;
    if (!PyArg_ParseTuple(args, "OIO", &dtype, &slot->itemsize, &gaps))
        return NULL;
    slot->dtype = Py_NewRef(dtype);
    slot->gaps = gaps == Py_None ? NULL : Py_NewRef(gaps);
    Py_XDECREF(gaps_before);
    Py_XDECREF(before);
    Py_RETURN_NONE;
}

static PyObject *slot_pack(PyObject *self, PyObject *args) {
    py_slot *const slot = py_as_slot(self);
    PyObject *value = NULL;
    int device = 0;
    if (!slot || !PyArg_ParseTuple(args, "Oi", &value, &device))
        return NULL;
    py_call call;
    cj_arg arg;
    py_call_begin(&call, device);
    call.stream_given = true;
    PyObject *const bytes = py_read_arg(&call, slot, value, &arg)
                                ? PyBytes_FromStringAndSize(arg.data, arg.size)
                                : NULL;
    py_call_end(&call);
    return bytes;
}

static PyMethodDef methods[] = {
    {"accept", slot_accept, METH_VARARGS, NULL}, {"pack", slot_pack, METH_VARARGS, NULL}, {0}};
static PyType_Slot parts[] = {
    {Py_tp_init, slot_init}, {Py_tp_dealloc, slot_dealloc}, {Py_tp_methods, methods}, {0}};
PyType_Spec py_slot_spec = {"constjit._core.Slot", sizeof(py_slot), 0,
                            Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, parts};

py_slot *py_as_slot(PyObject *object) {
    if (object && PyObject_TypeCheck(object, (PyTypeObject *)py_slot_type) &&
        ((py_slot *)object)->name)
        return (py_slot *)object;
    if (object)
        PyErr_SetString(PyExc_TypeError, "expected a slot");
    return NULL;
}

/* ---- Numbers ---- */

static bool is_a(PyObject *value, PyObject *type) {
    return PyType_IsSubtype(Py_TYPE(value), (PyTypeObject *)type);
}

static bool is_integer(PyObject *value) {
    return PyLong_Check(value) || is_a(value, py_hook.integer);
}

static bool read_integer(const py_slot *slot, PyObject *value, void *out) {
    enum { BYTE_BITS = 8 };
    int overflow = 0;
    const long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (overflow || (number == -1 && PyErr_Occurred()) || slot->size > sizeof number)
        return false;
    const bool is_signed = slot->number == 'i' || slot->number == '?';
    const unsigned bits = slot->number == 'b' ? 1 : BYTE_BITS * slot->size - is_signed;
    const long long magnitude = number < 0 ? ~number : number;
    if ((number < 0 && !is_signed) || (bits < BYTE_BITS * sizeof number && magnitude >> bits))
        return false;
    memcpy(out, &number, slot->size); /* CUDA runs only on little-endian hosts */
    return true;
}

static bool read_real(const py_slot *slot, PyObject *value, void *out) {
    const double wide = PyFloat_AsDouble(value);
    const float narrow = (float)wide;
    if (wide == -1 && PyErr_Occurred())
        return false;
    if (slot->size == sizeof wide)
        memcpy(out, &wide, sizeof wide);
    else
        memcpy(out, &narrow, sizeof narrow);
    return slot->size == sizeof wide || !isinf(narrow) || isinf(wide);
}

bool py_read_number(const py_slot *slot, PyObject *value, void *out) {
    bool ok = false;
    if (slot->number == 'f')
        ok = (PyFloat_Check(value) || is_integer(value) || is_a(value, py_hook.floating)) &&
             read_real(slot, value, out);
    else if (slot->number == '?')
        ok = PyLong_Check(value) && read_integer(slot, value, out);
    else if (slot->number != ' ')
        ok = is_integer(value) && read_integer(slot, value, out);
    if (!ok)
        PyErr_Clear();
    return ok;
}

/* ---- Arguments ---- */

static bool convert_arg(py_call *call, py_slot *slot, PyObject *value, cj_arg *arg) {
    PyObject *const converted =
        py_hold(call, PyObject_CallMethod((PyObject *)slot, "convert", "(O)", value));
    PyObject *data = NULL;
    PyObject *pointers = NULL;
    int kind = 0;
    const Py_buffer *const buffer =
        converted && PyArg_ParseTuple(converted, "OiO", &data, &kind, &pointers) &&
                py_read_pointers(call, pointers)
            ? py_hold_buffer(call, data)
            : NULL;
    if (buffer)
        *arg = (cj_arg){buffer->buf, (uint32_t)buffer->len, (cj_kind)kind, 0};
    return buffer != NULL;
}

bool py_read_arg(py_call *call, py_slot *slot, PyObject *value, cj_arg *arg) {
    void *const room = py_alloc(call, 1, sizeof(uint64_t));
    if (!room)
        return false;
    const cj_kind kind = slot->number == '?' ? CJ_KIND_SIGNED : (cj_kind)slot->kind;
    *arg = (cj_arg){room, slot->size, kind, 0};
    if (slot->number != ' ' && py_read_number(slot, value, room))
        return true;
    py_array array;
    const bool may_point =
        slot->kind == CJ_KIND_POINTER || (slot->number == '?' && slot->size == sizeof(void *));
    const py_found found =
        may_point ? py_read_device_array(call, slot, value, false, &array) : PY_ABSENT;
    if (found != PY_FOUND)
        return found == PY_ABSENT && convert_arg(call, slot, value, arg);
    memcpy(room, &array.data, sizeof array.data);
    arg->kind = CJ_KIND_POINTER;
    return true;
}
