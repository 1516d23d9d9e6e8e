"""How loopback sockets behave at the edges. It passes on the real kernel too."""

import errno
import select
import socket
import struct
import threading
import time


def pair():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = socket.create_connection(listener.getsockname())
        server, address = listener.accept()
    assert address == client.getsockname() == server.getpeername()
    return client, server


def fails(number, call, *args):
    try:
        call(*args)
    except OSError as error:
        assert error.errno == number, error
    else:
        raise AssertionError(f"{call} did not fail")


def readable(sock):
    assert select.select([sock], [], [], 5)[0] == [sock]


def edges():
    client, server = pair()
    client.sendall(b"abc")
    client.shutdown(socket.SHUT_WR)
    assert server.recv(2, socket.MSG_PEEK) == b"ab"
    assert server.makefile("rb").read() == b"abc"
    fails(errno.EPIPE, client.send, b"more")
    fails(errno.EAGAIN, client.recv, 1, socket.MSG_DONTWAIT)

    client, server = pair()  # closing with data unread resets
    client.sendall(b"unread")
    readable(server)
    server.close()
    fails(errno.ECONNRESET, client.recv, 1)
    assert client.recv(1) == b""
    fails(errno.EPIPE, client.send, b"x")
    fails(errno.ENOTCONN, client.getpeername)

    client, server = pair()  # the first write after a close is taken
    server.close()
    assert client.recv(1) == b""
    assert client.send(b"x") == 1
    time.sleep(0.3)
    fails(errno.EPIPE, client.send, b"x")

    client, server = pair()
    server.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    server.close()
    fails(errno.ECONNRESET, client.recv, 1)

    client, server = pair()  # a peer that does not read fills the buffers
    client.settimeout(0.01)
    fails(None, client.sendall, bytes(30_000_000))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        fails(errno.EADDRINUSE, socket.create_server, address)
    fails(errno.ECONNREFUSED, socket.create_connection, address)


thread = threading.Thread(target=edges)
thread.start()
thread.join()
