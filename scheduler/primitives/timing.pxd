from ..kernel.current cimport operate
from ..kernel.node cimport Node
from ..kernel.wait cimport Ready, Wait

cdef class _Sleep(Wait):
    pass

cdef class _Yield(Ready):
    pass

cdef Wait _SLEEP, _YIELD

cpdef check_seconds(seconds, name)
cpdef set_timer(Node node, seconds)
