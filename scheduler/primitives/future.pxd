from ..kernel.current cimport operate
from ..kernel.node cimport Node
from ..kernel.stack cimport check_room
from ..kernel.thread cimport Extras, Future, Thread
from ..kernel.tracepoint_table cimport Tracepoints

cdef Tracepoints tracepoints
cdef object FunctionType, copy_context

cpdef Future fork(Node node, function, tuple args, on)
cpdef start_here(Node node, Thread thread, function, tuple args)
