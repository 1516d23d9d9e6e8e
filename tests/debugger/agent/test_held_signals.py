"""The program's signal handlers and alarms wait while it is stopped."""

import pytest
from debugger_kit import play

PROGRAM = """
    import os, signal, time
    heard = []

    def note(number, frame):
        heard.append(number)  # @note

    def give_up(number, frame):
        raise TimeoutError

    signal.signal(signal.SIGUSR1, note)
    signal.signal(signal.SIGUSR2, give_up)
    signal.signal(signal.SIGALRM, give_up)
    try:
        signal.setitimer(signal.ITIMER_REAL, {alarm})
        time.sleep({sleep})  # @stop
    except TimeoutError:
        print("gave up")  # @gave_up
    print(len(heard))
"""
STOP = "tbreak @stop \n run -> breakpoint <module> @stop \n"


def test_a_handler_runs_once_when_the_program_goes_on_and_can_be_stopped_in(stdb, write):
    path = write(PROGRAM.format(alarm=0, sleep=0))
    script = """p os.kill(os.getpid(), signal.SIGUSR1) -> None
        p heard  -> []
        break @note
        continue -> breakpoint note @note
        continue -> exit 0"""
    assert play(stdb(path), path, STOP + script).output == "1\n"


@pytest.mark.parametrize(
    ("alarm", "meanwhile"), [(0, "os.kill(os.getpid(), signal.SIGUSR2)"), (0.3, "time.sleep(0.4)")]
)
def test_what_a_handler_raises_goes_to_the_program_after_the_stop(stdb, write, alarm, meanwhile):
    path = write(PROGRAM.format(alarm=alarm, sleep=60))
    script = (
        f"p {meanwhile} -> None \n p 1 -> 1 \n break @gave_up \n continue -> breakpoint <module> @gave_up"
    )
    play(stdb(path), path, STOP + script)
