/* Included ahead of every compiled module.

   Cython names a file in a traceback by where it was during the build. This names it by where it is now, so
   that its lines can be shown, and so that whatever hides the runtime's frames knows these too. */

#define PY_SSIZE_T_CLEAN
#include <Python.h>

static inline PyCodeObject *code_at_installed_path(const char *file, const char *function, int line) {
    const char *inside = strstr(file, "/scheduler/");
    PyObject *layout = PyDict_GetItemString(PyImport_GetModuleDict(), "stackthreads.scheduler.compiled");
    PyObject *folder = layout ? PyObject_GetAttrString(layout, "FOLDER") : NULL;
    PyObject *start = folder ? PyUnicode_EncodeFSDefault(folder) : NULL;
    PyObject *path = NULL;
    if (start && inside)
        path = PyBytes_FromFormat("%s%s", PyBytes_AS_STRING(start), inside + strlen("/scheduler"));
    PyErr_Clear(); /* Cython has put the exception aside */
    PyCodeObject *code = PyCode_NewEmpty(path ? PyBytes_AS_STRING(path) : file, function, line);
    Py_XDECREF(path);
    Py_XDECREF(start);
    Py_XDECREF(folder);
    return code;
}

#define PyCode_NewEmpty code_at_installed_path
