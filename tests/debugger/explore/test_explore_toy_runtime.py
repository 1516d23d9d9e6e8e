"""The search, its policies, shrinking, the story and replay serve a runtime that they have never heard of."""

import sys

import pytest
from exploring_tools import python

from stackthreads.debugger import runtimes
from stackthreads.debugger.explore import policies
from stackthreads.debugger.explore.attaching import known_runtimes
from stackthreads.debugger.explore.plan import SearchPlan
from stackthreads.debugger.explore.replay import Departure, Replayer
from stackthreads.debugger.explore.report import investigate
from stackthreads.debugger.explore.schedule import load, save
from stackthreads.debugger.explore.target import SearchTarget
from stackthreads.debugger.runtimes.choices import CannotExplore, Conditions, ControlledRun, Explorable

CRASH = "crash"


class ToyRun(ControlledRun):
    """Runs generators to their ends. A choice is a generator's name, or the crash that loses them all."""

    def identity(self, choice):
        return (choice,)

    def words(self, choice):
        return "the crash" if choice == CRASH else f"the turn of {choice}"

    def kind(self, choice):
        return "fault" if choice == CRASH else "resume"

    def run(self, tasks):
        faults = [CRASH] * bool(self.faults_left)
        while tasks:
            self.steps += 1
            choices = [*tasks, *faults]
            name = choices[self.decide(self, choices) if len(choices) > 1 else 0]
            if name == CRASH:
                return
            if next(tasks[name], "ended") == "ended":
                del tasks[name]


class Toy(Explorable):
    entry_point = "toy()"

    def attach(self, conditions, decide, purpose):
        self.current = ToyRun(conditions)
        self.current.decide = decide
        return self.current


TOY = Toy()


def toy(**tasks):
    TOY.current.run(tasks)


def idle(turns):
    yield from range(turns)


def lost_update(noise="noise"):
    total = [0]

    def add():
        seen = total[0]
        yield
        total[0] = seen + 1

    toy(a=add(), b=add(), **{noise: idle(10)})
    assert total == [2]


def torn_write():
    disk = []

    def write():
        yield from idle(3)
        disk.append("head")
        yield
        disk.append("tail")

    toy(writer=write(), noise=idle(10))
    assert len(disk) != 1


def search(program, policy="mix", faults=(), runtimes=(TOY,)):
    target = SearchTarget(program, Conditions(faults=faults), runtimes=runtimes)
    return investigate(target, SearchPlan(runs=500, policy=policy, jobs=1))


def reloaded(report, folder):
    save(report.schedule, str(folder / "saved.json"))
    return load(str(folder / "saved.json"))


@pytest.mark.parametrize("policy", policies.names())
def test_a_race_is_found_shrunk_told_and_replayed(policy, tmp_path):
    report = search(lost_update, policy)
    schedule = reloaded(report, tmp_path)
    assert (schedule.failure, schedule.function) == ("AssertionError", "lost_update")
    assert schedule.story == ("the turn of a was held back until after the turn of b",)
    assert len(schedule.picks) == 1
    with pytest.raises(AssertionError, match=r"\[1\] == \[2\]"), Replayer(schedule, [TOY]):
        lost_update()
    with pytest.raises(Departure, match=r"at decision 1 of \d+: other"), Replayer(schedule, [TOY]):
        lost_update(noise="renamed")


@pytest.mark.parametrize("policy", policies.names())
def test_a_fault_is_a_choice_like_any_other(policy, tmp_path):
    schedule = reloaded(search(torn_write, policy, faults=(CRASH,)), tmp_path)
    assert schedule.story == ("the crash came before the turn of writer",)
    assert schedule.picks == ((4, 2),)
    with pytest.raises(AssertionError, match="head"), Replayer(schedule, [TOY]):
        torn_write()


def test_a_correct_program_is_proved_so():
    report = search(lambda: toy(a=idle(1), b=idle(1)))
    assert not report.failed
    assert "the program has 6 schedules" in report.text()


def test_two_runtimes_share_one_schedule(tmp_path):
    from stackthreads import Channel, reply, run, spawn, touch

    async def winner():
        inbox = Channel()
        for node in (1, 2):
            spawn(reply, inbox, node, on=node)
        return await touch(inbox)

    def program():
        if run(winner, nodes=3) == 2:
            lost_update()

    both = (*known_runtimes(), TOY)
    schedule = reloaded(search(program, runtimes=both), tmp_path)
    assert ["node" in line for line in schedule.story] == [True, False]
    with pytest.raises(AssertionError), Replayer(schedule, both):
        program()
    with pytest.raises(CannotExplore, match=r"never calls .*stackthreads.run\(\) or toy\(\)"):
        search(int, runtimes=both)
    assert "On one node" not in search(lambda: toy(a=idle(1)), runtimes=both).text()


def test_a_runtime_joins_by_its_folder_alone(tmp_path, monkeypatch):
    for folder in "toy", "only_debugged":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "__init__.py").touch()
    (tmp_path / "toy" / "exploring.py").write_text(f"from {__name__} import TOY as RUNTIME")
    monkeypatch.setattr(runtimes, "__path__", [*runtimes.__path__, str(tmp_path)])
    try:
        assert known_runtimes.__wrapped__() == (*known_runtimes(), TOY)
    finally:
        for name in "toy.exploring", "toy", "only_debugged":
            sys.modules.pop(f"{runtimes.__name__}.{name}", None)


def test_the_search_loads_no_scheduler():
    text = """if True:
        import sys, stackthreads.ui.explore, stackthreads.debugger.explore.testing
        stackthreads.debugger.explore.policies.names()
        print([name for name in sys.modules if "scheduler" in name])"""
    assert python("-c", text).stdout == "[]\n"
