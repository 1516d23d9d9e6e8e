"""Keeping a search from having any effect outside itself.

supervisor    the process that outlives the others, and removes what they leave
run           what each run starts with, and what is undone after it
limits        which effects stay inside the search
guard         stopping a run at one that does not, and naming its line
syscalls      the same for C code and child processes, on Linux
descriptors   the open files and sockets that a search inherits from a test
"""
