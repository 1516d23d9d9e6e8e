cimport cython

from ..kernel.current cimport operate, running_node
from ..kernel.node cimport Node
from ..kernel.thread cimport Future
from ..kernel.tracepoint_table cimport Tracepoints
from ..kernel.wait cimport ValueSource
from .channel cimport Channel

cdef Tracepoints tracepoints
cdef object ELSEWHERE, NOTHING

@cython.locals(future=Future, node=Node, source=ValueSource)
cpdef begin_touch(given)
cpdef take_from(Node node, ValueSource source)
