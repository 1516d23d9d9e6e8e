cimport cython

from .native cimport frames_left, is_async_def
from .thread cimport Thread

cdef int RESERVE
cdef object MethodType

@cython.final
cdef class Level:
    cdef public Level above, below
    cdef public Thread thread
    cdef public int height
    cdef public object _screen_budget, screen
    cpdef Level grow(self)

cpdef new_root(function, tuple args)
cpdef check_room()
