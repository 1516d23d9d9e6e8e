"""A tracer with a target of the test's own, in place of the agent. It is for a process of its own."""

import ctypes
import struct
import sys

from stackthreads.debugger.agent.tracing import tracer
from stackthreads.debugger.agent.tracing.codemap import CodeMap
from stackthreads.debugger.source.files import Layout


def is_traced():
    """Whether the caller's lines are reported to a tracer. `sys.gettrace` tells only of the program's."""
    if sys.version_info >= (3, 12):
        code = sys._getframe(1).f_code
        return any(sys.monitoring.get_local_events(tool, code) for tool in range(6))
    state = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))()
    return bool(ctypes.c_void_p.from_address(state + struct.calcsize("3P7i2P")).value)  # c_tracefunc


class Probe:
    wants_anything = wants_raises = wants_every_statement = wants_only_breakpoints = False

    def __init__(self):
        self.main = sys.modules["__main__"].__file__
        self.codemap = CodeMap(Layout(self.main, False, "."))
        self.breakpoint_lines = {}
        self.heard = []
        self.act = lambda frame, name: None
        with open(self.main) as file:
            self.names = {n: line.split("# @")[1].strip() for n, line in enumerate(file, 1) if "# @" in line}
        self.tracer = tracer.create(self, self.codemap)

    def aim(self, *names, everywhere=False, returns=False, raises=False):
        lines = {line for line, name in self.names.items() if name in names}
        self.breakpoint_lines = {self.main: lines} if lines else {}
        self.everywhere, self.returns, self.wants_raises = everywhere, returns, raises
        self.wants_every_statement = everywhere
        self.wants_only_breakpoints = not (everywhere or returns or raises)
        self.wants_anything = bool(lines) or not self.wants_only_breakpoints
        self.tracer.aim()

    def running_frames(self):
        for frame in sys._current_frames().values():
            while frame is not None:
                yield frame
                frame = frame.f_back

    def wants_file(self, filename):
        return self.wants_anything and filename == self.main

    def wanted_sites(self, code):
        lines = self.names if self.everywhere else self.breakpoint_lines.get(self.main, ())
        return {offset: site for offset, site in self.codemap.sites(code).items() if site.place[2] in lines}

    def wants_return(self, code):
        return self.returns

    def slips_past(self, frame, site):
        return False

    def on_statement(self, frame, site):
        self.heard.append(name := self.names[site.place[2]])
        self.act(frame, name)

    def on_return(self, frame, value):
        self.heard.append((frame.f_code.co_name, value))

    def on_raise(self, frame, error, traceback):
        if traceback.tb_next is None:
            self.heard.append(type(error).__name__)
            self.act(frame, "raise")
