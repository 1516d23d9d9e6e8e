from .wait cimport Wait

cdef class Mailbox(Wait):
    cdef public object match, messages
    cdef public Py_ssize_t place
    cpdef keep(self, message)
