"""The recorded calls. To add one, put its name in a row: `call_kinds.py` says what each kind does.

A row is a module, a class in it or "", a kind, and names. It takes hold when the program imports the module,
and a name that this Python lacks is passed over. A call that is not here cannot reach the world from a copy:
its stretch of the past is refused.
"""

from __future__ import annotations

from . import call_kinds as c
from . import databases, folders

ROWS: tuple[tuple[str, str, c.Kind, str], ...] = (
    # Clocks and entropy
    ("time", "", c.SECONDS, "time monotonic perf_counter process_time thread_time"),
    ("time", "", c.CLOCK, "time_ns monotonic_ns perf_counter_ns process_time_ns thread_time_ns"),
    ("time", "", c.INPUT, "sleep clock_gettime clock_gettime_ns"),
    ("time", "", c.BROKEN_DOWN_TIME, "localtime gmtime"),
    ("time", "", c.TIME_TEXT, "ctime asctime"),
    ("time", "", c.FORMATTED_TIME, "strftime"),
    ("_datetime", "datetime", c.NOW, "now"),
    ("_datetime", "date", c.TODAY, "today"),
    ("posix", "", c.INPUT, "urandom getrandom"),
    ("_random", "Random", c.SEED, "seed"),
    ("_uuid", "", c.INPUT, "generate_time_safe"),
    # Files, standard input among them
    ("_io", "FileIO", c.FILE, "__init__"),
    ("_io", "FileIO", c.READ, "read readall seek"),
    ("_io", "FileIO", c.READ_INTO, "readinto"),
    ("_io", "FileIO", c.INPUT, "tell seekable isatty _isatty_open_only _blksize"),
    ("_io", "FileIO", c.WRITE, "write truncate"),
    ("posix", "", c.OPEN, "open"),
    ("posix", "", c.DUPLICATE, "dup dup2"),
    ("posix", "", c.PIPE, "pipe pipe2 openpty"),
    ("posix", "", c.CLOSE, "close"),
    ("posix", "", c.READ, "read lseek"),
    ("posix", "", c.READ_INTO, "readinto"),
    ("posix", "", c.WRITE, "write writev pwrite sendfile copy_file_range ftruncate fsync fdatasync"),
    ("posix", "", c.STRUCTURE, "stat lstat fstat statvfs fstatvfs get_terminal_size"),
    ("posix", "", c.LOOKUP, "pread access listdir readlink getcwd getcwdb isatty ttyname"),
    ("posix", "", c.LOOKUP, "get_blocking get_inheritable getxattr listxattr"),
    ("posix", "", c.EFFECT, "mkdir rmdir remove unlink rename replace link symlink mkfifo truncate utime"),
    ("posix", "", c.EFFECT, "chmod fchmod chown fchown lchown setxattr set_blocking set_inheritable"),
    ("posix", "", c.SETTING, "chdir fchdir"),
    ("posix", "", folders.SCAN, "scandir"),
    ("posix", "DirEntry", c.INPUT, "is_dir is_file is_symlink inode"),
    ("posix", "DirEntry", c.STRUCTURE, "stat"),
    ("fcntl", "", c.EFFECT, "fcntl"),
    ("fcntl", "", c.LOCK, "flock lockf"),
    ("_sqlite3", "Connection", databases.CONNECT, "__init__"),
    ("_sqlite3", "Connection", databases.CHANGE, "commit rollback close __exit__"),
    ("_sqlite3", "Connection", databases.STATE, "in_transaction total_changes"),
    ("_sqlite3", "Cursor", databases.EXECUTE, "execute executescript"),
    ("_sqlite3", "Cursor", databases.EXECUTE_MANY, "executemany"),
    ("_sqlite3", "Cursor", databases.FETCH, "fetchone fetchmany fetchall __next__"),
    ("_sqlite3", "Cursor", databases.STATE, "close description rowcount lastrowid"),
    # Sockets, name look-ups and TLS
    ("_socket", "socket", c.SOCKET, "__init__"),
    ("_socket", "", c.SOCKET_PAIR, "socketpair"),
    ("_socket", "", c.DUPLICATE, "dup"),
    ("_socket", "", c.CLOSE, "close"),
    ("_socket", "socket", c.ACCEPT, "_accept"),
    ("_socket", "socket", c.EFFECT, "bind listen connect connect_ex shutdown setsockopt sendmsg"),
    ("_socket", "socket", c.WRITE, "send sendall sendto"),
    ("_socket", "socket", c.READ, "recv recvfrom recvmsg"),
    ("_socket", "socket", c.READ_INTO, "recv_into recvfrom_into"),
    ("_socket", "socket", c.INPUT, "getsockname getpeername getsockopt"),
    ("_socket", "", c.LOOKUP, "getaddrinfo getnameinfo gethostname gethostbyname gethostbyname_ex"),
    ("_socket", "", c.LOOKUP, "gethostbyaddr getservbyname getservbyport getprotobyname"),
    ("select", "", c.READY, "select"),
    ("select", "poll", c.INPUT, "poll"),
    ("select", "epoll", c.INPUT, "poll fileno"),
    ("select", "epoll", c.EFFECT, "register modify unregister"),
    ("_ssl", "", c.INPUT, "RAND_bytes"),
    ("_ssl", "_SSLContext", c.TLS, "load_cert_chain load_verify_locations set_default_verify_paths"),
    ("_ssl", "_SSLContext", c.TLS, "load_dh_params get_ca_certs cert_store_stats session_stats"),
    ("_ssl", "_SSLSocket", c.TLS_READ, "read"),
    ("_ssl", "_SSLSocket", c.TLS_WRITE, "write"),
    ("_ssl", "_SSLSocket", c.TLS_SHUTDOWN, "shutdown"),
    ("_ssl", "_SSLSocket", c.TLS, "do_handshake pending getpeercert get_channel_binding session_reused"),
    ("_ssl", "_SSLSocket", c.TLS, "cipher shared_ciphers version compression selected_alpn_protocol"),
    ("_ssl", "MemoryBIO", c.TLS, "read write write_eof pending eof"),
    # Processes
    ("_posixsubprocess", "", c.EFFECT, "fork_exec"),
    ("posix", "", c.EFFECT, "system posix_spawn posix_spawnp wait waitpid kill killpg"),
    ("posix", "", c.DUPLICATE, "pidfd_open"),
    ("posix", "", c.INPUT, "getpid getppid getpgrp getlogin getloadavg cpu_count"),
    ("posix", "", c.STRUCTURE, "times"),
    ("resource", "", c.STRUCTURE, "getrusage"),
    ("resource", "", c.INPUT, "getrlimit"),
    ("_signal", "", c.LOCK, "alarm setitimer"),
    ("subprocess", "", c.CLOCK, "_time"),
)

UNRECORDABLE = (
    ("_thread", "", "start_new_thread start_joinable_thread", "an OS thread ran beside the program"),
    ("_dbm", "", "open", "the program opened a dbm database"),
    ("_gdbm", "", "open", "the program opened a dbm database"),
)
"""Calls that make their stretch of the past unavailable, and the words for why."""

ENDINGS = "_exit abort execv execve"
"""The functions of `os` at which the history ends."""
