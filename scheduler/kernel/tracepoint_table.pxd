cdef class Tracepoints:
    cdef public object forked, started, deferred, named, touched, consumed, replied, mailed
    cdef public object receiving, blocked, resumed, ended, left, queued, entered, sent
    cdef public object taken, handled, dropped, nodelost, opened, closed, fatal
