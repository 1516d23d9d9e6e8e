"""native.py, through CPython's C API. That file says what each function means."""

from cpython.ref cimport Py_DECREF, Py_INCREF, Py_XDECREF, PyObject

cdef object ENDED
from .markers import ENDED

cdef extern from *:
    """
    static _Thread_local PyObject *own_node;

    #if PY_VERSION_HEX >= 0x030C0000
    #define FRAMES_LEFT() (PyThreadState_Get()->py_recursion_remaining)
    #else
    #define FRAMES_LEFT() (PyThreadState_Get()->recursion_remaining)
    #endif
    #define IS_ASYNC_DEF(f) \
        (PyFunction_Check(f) && ((PyCodeObject *)PyFunction_GET_CODE(f))->co_flags & CO_COROUTINE)
    #define HAS_FINALIZER(o) (Py_TYPE(o)->tp_finalize != NULL)
    #define RAISE_PENDING() (-1)
    """
    PyObject *own_node
    int FRAMES_LEFT()
    bint IS_ASYNC_DEF(object)
    bint HAS_FINALIZER(object)
    int RAISE_PENDING() except -1

    enum:
        PYGEN_NEXT
        PYGEN_RETURN
    int PyIter_Send(object, object, PyObject **)
    int PyContext_Enter(object) except -1
    int PyContext_Exit(object) except -1
    PyObject *PyErr_GetHandledException()


cdef class Current:
    @property
    def node(self):
        return current_node()

    @node.setter
    def node(self, node):
        global own_node
        cdef PyObject *before = own_node
        Py_INCREF(node)
        own_node = <PyObject *>node
        Py_XDECREF(before)


current = Current()


cdef inline object _stolen(PyObject *reference):
    value = <object>reference
    Py_DECREF(value)
    return value


cpdef current_node():
    return None if own_node is NULL else <object>own_node


cpdef handled_exception():
    cdef PyObject *error = PyErr_GetHandledException()
    return None if error is NULL else _stolen(error)


cpdef int frames_left() noexcept:
    return FRAMES_LEFT()


cpdef bint is_async_def(function) noexcept:
    return IS_ASYNC_DEF(function)


cpdef send_into(Thread thread, value):
    cdef PyObject *result
    context, root = thread._context, thread._root
    PyContext_Enter(context)
    cdef int status = PyIter_Send(root, value, &result)
    PyContext_Exit(context)
    if status == PYGEN_NEXT:
        return _stolen(result)
    if status == PYGEN_RETURN:
        thread._value = _stolen(result)
        return ENDED
    try:
        RAISE_PENDING()
    except BaseException as error:
        return thread._end(error)


def with_finalizers(list objects):
    return [each for each in objects if HAS_FINALIZER(each)]
