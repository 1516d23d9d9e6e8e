cimport cython

cdef object NOTHING

cdef class Waiter:
    cpdef bint _accept(self, ValueSource source, value, cause) except -1

cdef class Wait(Waiter):
    cpdef _enlist(self, thread)
    cpdef _withdraw(self, thread)

cdef class Ready(Wait):
    cdef public Wait wait
    cdef public object by, cause, error, value
    cpdef actor(self, thread)

cdef class ExtraWaiters:
    cdef public object takers, watchers

@cython.trashcan(True)
cdef class ValueSource(Wait):
    cdef object __weakref__
    cdef public Waiter _first
    cdef public ExtraWaiters _others
    cdef public long long _id
    cdef public object _node
    cpdef bint _has_value(self) except -1
    cpdef _take(self)
    cpdef Waiter _next_taker(self)
    cpdef _tell_watchers(self, cause)
    cpdef ExtraWaiters _own_others(self)
