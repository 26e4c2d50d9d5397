/* The module, its types, and what Python hands it. */
#include "native.h"

py_hooks py_hook;
PyObject *py_name[NAME_COUNT];
PyObject *py_slot_type;

void py_free_instance(PyObject *self) {
    PyTypeObject *const type = Py_TYPE(self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF((PyObject *)type);
}

static PyObject *set_hooks(PyObject *module, PyObject *args) {
    (void)module;
    py_hooks h;
    if (!PyArg_ParseTuple(args, "OOOOO!O!OO", &h.ndarray, &h.float64, &h.integer, &h.floating,
                          &PyDict_Type, &h.readers, &PyDict_Type, &h.codes, &h.describe,
                          &h.stream_handle))
        return NULL;
    /* The hooks last as long as the process. */
    Py_INCREF(args);
    py_hook = h;
    Py_RETURN_NONE;
}

static bool add_type(PyObject *module, PyType_Spec *spec, PyObject **type) {
    *type = PyType_FromSpec(spec);
    return *type && PyModule_AddType(module, (PyTypeObject *)*type) == 0;
}

static bool fill(PyObject *module) {
#define TEXT(name) #name,
    static const char *const texts[] = {PY_NAMES(TEXT)};
    static PyObject *kernel_type;
    for (size_t i = 0; i < NAME_COUNT; i++)
        if (!(py_name[i] = PyUnicode_InternFromString(texts[i])))
            return false;
    return add_type(module, &py_slot_spec, &py_slot_type) &&
           add_type(module, &py_kernel_spec, &kernel_type) &&
           PyModule_AddFunctions(module, py_library_functions) == 0 &&
           PyModule_AddFunctions(module, py_engine_functions) == 0 &&
           PyModule_AddFunctions(module, py_program_functions) == 0 &&
           PyModule_AddStringConstant(module, "version", cj_version()) == 0;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    static PyMethodDef functions[] = {{"set_hooks", set_hooks, METH_VARARGS, NULL}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "constjit._core",
                                     .m_size = -1, .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill(module))
        Py_CLEAR(module);
    return module;
}
