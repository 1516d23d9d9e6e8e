"""Raft's election, with a vote that is not written to disk: a server that restarts votes twice in a term.

A plain run passes, and so does every schedule in which no node is lost.

    stdb explore --faults crash raft_election.py

It crashes a server between two requests for its vote. The cure is in raft_election_fixed.py.
"""

import random
from dataclasses import dataclass, replace

from stackthreads import Down, Pid, Timeout, now, receive, restart_node, run, self_pid, send, spawn

SERVERS = (1, 2, 3)


@dataclass
class State:
    term: int = 0
    voted_for: int | None = None


DISKS = {server: State() for server in SERVERS}  # the nodes of sim share globals, so these outlive a crash


class Server:
    def __init__(self, me: int, network: Pid) -> None:
        self.me, self.network = me, network
        self.state = replace(DISKS[me])
        self.votes: set[int] = set()

    def save(self) -> None:
        DISKS[self.me] = State(self.state.term)

    def tell(self, other: int, kind: str) -> None:
        send(self.network, (kind, self.me, other, self.state.term))

    def stand(self) -> None:
        self.state, self.votes = State(self.state.term + 1, self.me), {self.me}
        self.save()
        for other in SERVERS:
            if other != self.me:
                self.tell(other, "ask")

    def take(self, kind: str, sender: int, term: int) -> None:
        if term > self.state.term:
            self.state, self.votes = State(term), set()
            self.save()
        if term < self.state.term:
            return
        if kind == "ask" and self.state.voted_for in (None, sender):
            self.state.voted_for = sender
            self.save()
            self.tell(sender, "vote")
        elif kind == "vote" and self.votes:
            self.votes.add(sender)
            if len(self.votes) > len(SERVERS) / 2:
                self.tell(0, "leads")


async def serve(me: int, network: Pid) -> None:
    server = Server(me, network)
    while True:
        try:
            server.take(*await receive(timeout=random.uniform(0.15, 0.3)))
        except Timeout:
            server.stand()


async def main() -> None:
    """Passes messages on, restarts a server that is lost, and checks that no term has two leaders."""

    def start(server: int) -> Pid:
        return spawn(serve, server, self_pid(), on=server, monitor=True, daemon=True)

    pids = {server: start(server) for server in SERVERS}
    leaders: dict[int, int] = {}
    while now() < 0.6:
        match await receive():
            case Down(pid):
                server = next(server for server in SERVERS if pids[server] == pid)
                restart_node(server)
                pids[server] = start(server)
            case ("leads", sender, _, term):
                first = leaders.setdefault(term, sender)
                assert first == sender, f"servers {first} and {sender} both lead term {term}"
            case (kind, sender, other, term):
                send(pids[other], (kind, sender, term))
    print(f"leaders by term: {leaders}")


if __name__ == "__main__":
    run(main, nodes=4)
