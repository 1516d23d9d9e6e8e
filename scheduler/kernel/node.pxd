cimport cython

from .native cimport frames_left, handled_exception, send_into
from .stack cimport Level, check_room, new_root
from .thread cimport Extras, Owner, Thread
from .timers cimport Timers
from .tracepoint_table cimport Tracepoints
from .wait cimport Ready, Wait

cdef Tracepoints tracepoints
cdef object ENDED, NOTHING, _NO_CONTEXT
cdef int AMPLE

cdef class Node(Owner):
    cdef public Level level
    cdef public Timers timers
    cdef public dict spilled
    cdef public long long doomed, fuel, next_id, next_number, stride
    cdef public object greenlet, handling, name, objects, transport
    cpdef long long draw_id(self) except -1
    cpdef actor(self)
    @cython.locals(thread=Thread, level=Level)
    cpdef Thread find(self, long long thread_id)
    @cython.locals(left=int)
    cpdef bint can_stack(self) except -1
    cpdef start(self, Thread thread, function, tuple args, context)
    cdef _begin(self, Thread thread, function, tuple args, by, bint fresh)
    cpdef Ready make_ready(self, Thread thread, value, cause)
    cdef _resume(self, Thread thread, value, error, cause, by)
    cdef _push(self, Thread thread)
    cpdef _step(self, Thread thread, value, error)
    @cython.locals(is_plain=bint, wait=Wait)
    cdef _run(self, Thread thread, value, error, bint fresh)
    cdef _finish(self, Thread thread, Extras extras)
    cpdef deliver_kill(self)
    cpdef pause(self)
    cpdef take_incoming(self, arrival)
    cdef _time_out(self, Thread thread)
    @cython.locals(thread=Thread, ready=Ready)
    cpdef run_ready(self)
