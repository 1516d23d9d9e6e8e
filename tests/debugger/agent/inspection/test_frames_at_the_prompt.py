"""An expression means at the prompt what it would mean in the selected frame; and post-mortems."""

import pytest
from debugger_kit import play

CLASSES = """
    class Base:
        def name(self):
            return "base"

        @classmethod
        def make(cls):
            return "made"

    class _Tally(Base):
        __limit = 3

        def name(self):
            return "counter"

        def bump(self, __step=1):
            self.__n = 1
            def inner():
                return self.__n  # @inner
            self.__n = inner() + __step  # @two
            return self.__n  # @end

        @classmethod
        def make(cls):
            return None  # @make

    _Tally().bump()
    _Tally.make()
"""


@pytest.mark.parametrize(
    "script",
    [
        "b @two \n run -> breakpoint _Tally.bump @two \n p self.__n, __step, self.__limit -> (1, 1, 3)",
        "b @two \n run -> breakpoint _Tally.bump @two \n self.__n = 9 \n p self._Tally__n -> 9",
        "b @inner \n run -> breakpoint _Tally.bump.<locals>.inner @inner \n p self.__n -> 1",
        "b @end if self.__n == 2 \n run -> breakpoint _Tally.bump @end",
        "b @end if self.__n == 1 \n run -> exit 0",
        "tb @two \n run -> breakpoint _Tally.bump @two \n watch self.__n \n c -> watch _Tally.bump @end",
        "b @two \n run -> breakpoint _Tally.bump @two \n p super().name() -> 'base'",
        "b @make \n run -> breakpoint _Tally.make @make \n p super().make() -> 'made'",
        "b @end if super().name() == 'base' \n run -> breakpoint _Tally.bump @end",
    ],
)
def test_private_names_and_super(stdb, write, script):
    path = write(CLASSES)
    assert "raised" not in play(stdb(path), path, script).transcript


def test_a_post_mortem_reaches_causes_contexts_and_members(stdb, write):
    debugger = stdb(
        write(
            """
            def fail(error, mark):
                raise error

            def caught(error, mark):
                try:
                    fail(error, mark)
                except Exception as error:
                    return error

            try:
                fail(OSError("first"), "context")
            except OSError:
                member = caught(KeyError("k"), "member")
                member.__cause__ = caught(IndexError("i"), "cause")
                raise ExceptionGroup("both", [member])
            """
        )
    )
    assert debugger.run().line == 15
    found = {}
    for chained in debugger.backtrace().chain:
        debugger.select(frame=chained.first)
        found[debugger.value("mark").value] = chained.text, debugger.value("type(exception).__name__").value
    assert found == {
        "'member'": ("Member 1 of the group: KeyError: 'k'", "'KeyError'"),
        "'cause'": ("Caused by IndexError: i", "'IndexError'"),
        "'context'": ("While handling OSError: first", "'OSError'"),
    }


def test_our_own_values_show_their_fields_and_a_catchpoint_its_names(stdb, write):
    path = write(
        """
        from stackthreads import Channel, future, receive, reply, run, spawn

        async def main():
            done = future(int, "77")
            spawn(int, monitor=True)
            down = await receive()
            reply(Channel(), [down])  # @reply

        run(main)
        """
    )
    debugger = play(stdb(path), path, "catch reply \n run -> catch main @reply")
    assert debugger.value("done").value == "<Future <0.2.0> done: 77>"
    assert debugger.value("value").value.startswith("[Down(pid=<0.3.0>, reason='")
    assert [child.name for child in debugger.children(debugger.value("down"))] == ["pid", "reason", "error"]


def test_a_watch_that_has_no_value_says_so_at_once_and_at_the_end(stdb, write):
    path = write("import types\nbox = types.SimpleNamespace(count=0)\nbox.count = 1  # @here\n")
    debugger = play(stdb(path), path, "b @here \n run -> breakpoint <module> @here \n watch box.cuont")
    assert "box.cuont has no value yet (AttributeError" in debugger.transcript
    debugger.run_to_exit()
    assert "Watchpoint 2 could never be evaluated: AttributeError" in debugger.transcript


@pytest.mark.parametrize(
    ("generator", "take"),
    [("def", "next(numbers())"), ("async def", "asyncio.run(first())")],
)
def test_finish_in_a_generator_stops_at_its_yield_with_the_value(stdb, write, generator, take):
    debugger = stdb(
        write(
            f"""
            import asyncio
            {generator} numbers():
                yield 41
            async def first():
                return await anext(numbers())
            {take}
            """
        )
    )
    debugger.break_at("numbers")
    debugger.run()
    stop = debugger.finish()
    assert (stop.value, stop.line) == ("41", 6 if generator == "def" else 5) and "yielded 41" in stop.text
