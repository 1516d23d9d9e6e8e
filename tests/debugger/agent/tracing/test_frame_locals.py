"""Looking at a frame's variables changes nothing, and assigning changes only the one."""

import sys
import weakref

from debugger_kit import play

from stackthreads.debugger.agent.tracing.frame_locals import read
from stackthreads.debugger.agent.tracing.frame_locals import write as assign


class Thing:
    pass


def test_every_kind_of_variable_is_read_and_unbound_ones_are_not():
    free = "free"

    def function(argument, captured):
        plain, gone = free, 0  # noqa: F841
        del gone
        cell = "cell"
        return dict(read(sys._getframe())), lambda: (captured, cell, later), (later := 1)  # noqa: F821

    expected = {"argument": 1, "captured": 2, "plain": "free", "cell": "cell", "free": "free"}
    assert function(1, 2)[0] == expected


def test_only_the_names_that_exist_are_read():
    found = read(sys._getframe(), ["missing", "present"]) if (present := 1) else None
    assert found["present"] == present and "missing" not in found


def test_reading_keeps_nothing_alive():
    thing = Thing()
    alive = weakref.ref(thing)
    assert type(read(sys._getframe())["thing"]) is Thing
    thing = None
    assert alive() is None


def test_the_dict_from_locals_is_left_alone():
    def function():
        value = 1
        mine = locals()
        value = 2
        seen = read(sys._getframe())["value"]
        assign(sys._getframe(), "value", 3)
        return mine, seen, value

    assert function() == ({"value": 1}, 2, 3)


def test_a_suspended_frame_is_written_and_lets_go_of_the_old_value():
    def generator(plain, cell):
        yield
        yield plain, (lambda: cell)(), unbound  # noqa: F821
        unbound = 0  # noqa: F841

    begun = generator(old := Thing(), 0)
    alive = weakref.ref(old)
    del old
    next(begun)
    for name in "plain", "cell", "unbound", "new":
        assign(begun.gi_frame, name, [name])
    assert alive() is None or sys.version_info >= (3, 14)  # these keep it until the frame ends
    assert read(begun.gi_frame)["new"] == ["new"]
    assert next(begun) == (["plain"], ["cell"], ["unbound"])


def test_a_module_and_a_class_body_are_their_namespaces():
    source = (
        "class Body:\n"
        "    write(here(), 'field', 1)\n"
        "    seen = read(here())['field'], field\n"
        "write(here(), 'top', 2)\n"
        "inner = [read(here())['item'] for item in [3]]\n"
    )
    space = {"read": read, "write": assign, "here": sys._getframe}
    exec(source, space)
    assert (space["Body"].seen, space["top"], space["inner"]) == ((1, 1), 2, [3])


def test_a_false_condition_keeps_no_file_open(stdb, write):
    path = write(
        """
        def save(name):
            file = open(name, "w")
            file.write("hello")  # @here
            file = None
            print(open(name).read())
        save(__file__ + ".txt")
        """
    )
    assert play(stdb(path), path, "break @here if not file\nrun -> exit 0").output == "hello\n"


def test_a_stop_writes_no_snapshot_back(stdb, write):
    path = write(
        """
        import sys
        def main():
            done, other = 0, 0
            def work():
                nonlocal done
                done += 1
            sys._getframe().f_locals
            print(done, other)  # @here
        main()
        """
    )
    script = """
        break @here
        run -> breakpoint main @here
        info locals
        print work() or 0 -> 0
        print (other := 5) -> 5
        continue -> exit 0
    """
    assert play(stdb(path), path, script).output == "1 5\n"
