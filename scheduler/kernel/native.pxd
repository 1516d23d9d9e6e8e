from .thread cimport Thread

cpdef current_node()
cpdef handled_exception()
cpdef int frames_left() noexcept
cpdef bint is_async_def(function) noexcept
cpdef send_into(Thread thread, value)
