cimport cython

from .thread cimport Thread

cdef object OrderedDict, heappop, heappush, inf

@cython.final
cdef class Timers:
    cdef public list _heap
    cdef public dict _threads
    cdef public Py_ssize_t daemons, live
    cpdef set(self, Thread thread, deadline)
    cpdef cancel(self, Thread thread)
    cpdef earliest(self)
    cpdef first_due(self, now)
