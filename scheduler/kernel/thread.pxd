cimport cython

from .mailbox cimport Mailbox
from .wait cimport ValueSource, Wait, Waiter

cdef object ENDED, NOTHING

cdef class Owner:
    cdef public long long creation, index
    cdef public object names, ready, receiver, unheard, untouched
    cpdef wake(self, Thread thread, value, cause, error=*)

cdef class Extras:
    cdef public Mailbox mailbox
    cdef public bint daemon
    cdef public object at_end, error, kill, links, monitors, name, pid, result_to, runs_on, traceback

cdef class Thread(ValueSource):
    cdef public Extras _extras
    cdef public Wait _wait
    cdef public object _context, _root, _timer, _value, note
    @cython.locals(node=Owner)
    cpdef bint _accept(self, ValueSource source, value, cause) except -1
    cpdef Extras _own_extras(self)
    cpdef _end(self, error)
    cpdef _publish(self)

cdef class Future(Thread):
    cpdef _wake_all(self)
