cimport cython

from ..kernel.current cimport here, operate
from ..kernel.node cimport Node
from ..kernel.stack cimport check_room
from ..kernel.thread cimport Future, Thread
from ..kernel.tracepoint_table cimport Tracepoints
from ..kernel.wait cimport ValueSource, Wait, Waiter

cdef Tracepoints tracepoints

cdef class Room(ValueSource):
    cdef public Py_ssize_t capacity

cdef class Offer(Wait):
    cdef public Channel channel
    cdef public Thread thread
    cdef public bint accepted
    cdef public object value
    cpdef release(self, Node node)

cdef class Channel(ValueSource):
    cdef public Room _room
    cdef public object _values, note
    cpdef Py_ssize_t _count(self) except -1
    @cython.locals(node=Node, offer=Offer)
    cpdef _take(self)
    @cython.locals(offer=Offer)
    cpdef Offer _admit(self)
    cpdef _pop(self)
    cdef _keep(self, value, bint front)
    cpdef _put(self, value, bint front)

@cython.locals(own=Channel)
cdef Channel _address_to(Node node, channel, value, operation)
cdef _hand_over(Node node, Channel channel, value)
cpdef Offer offer_to(Node node, Channel channel, value)
