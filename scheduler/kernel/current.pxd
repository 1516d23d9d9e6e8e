cimport cython

from .native cimport current_node
from .node cimport Node

cpdef Node here()
@cython.locals(node=Node)
cpdef Node operate()
cpdef Node running_node()
