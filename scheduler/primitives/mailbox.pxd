cimport cython

from ..kernel.current cimport here, operate
from ..kernel.mailbox cimport Mailbox
from ..kernel.node cimport Node
from ..kernel.stack cimport check_room
from ..kernel.thread cimport Future, Thread
from ..kernel.tracepoint_table cimport Tracepoints

cdef Tracepoints tracepoints
cdef object NOTHING, Pid

cdef Mailbox _mailbox(Thread thread)
cpdef check_pid(pid, operation)
cpdef bint is_local(Node node, pid) except -1
cpdef Thread find(Node node, thread_id)
@cython.locals(wanted=bint)
cpdef deliver(Node node, pid, message)
