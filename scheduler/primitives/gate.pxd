cimport cython

from ..kernel.native cimport frames_left
from ..kernel.node cimport Node
from ..kernel.thread cimport Thread
from ..kernel.tracepoint_table cimport Tracepoints
from ..kernel.wait cimport Wait

cdef Tracepoints tracepoints
cdef int RESERVE, _TO_LEAVE

@cython.final
cdef class Gate:
    cdef public Node node
    cdef public Thread holder
    cdef public object address, method, queue
    @cython.locals(call=QueuedCall)
    cpdef release(self)

cdef class QueuedCall(Wait):
    cdef public Gate gate
    cdef public Thread thread
    cdef public object body, method, target
