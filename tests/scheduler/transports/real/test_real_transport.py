"""A script whose nodes are OS processes."""

import pytest
from runtime_kit import MPI, TRANSPORTS, script


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_script_runs_once_with_its_own_functions_and_classes(tmp_path, transport):
    program = """
        class Counter(Concurrent):
            async def where(self): return Place(this_node())
        class Place:
            def __init__(self, node): self.node = node
        async def main():
            place = await (await new(Counter, on=1)).where()
            uses_asyncio = await touch(future(lambda: "asyncio" in sys.modules, on=1))
            return type(place) is Place, place.node, uses_asyncio
        print(go(main))
        print(go(node_count))
    """
    assert script(tmp_path, program, transport) == (0, "(True, 1, False)\n2\n", "")


@pytest.mark.parametrize("transport", ["process", MPI])
def test_a_failure_ends_the_run_though_a_node_never_looks_up(tmp_path, transport):
    program = """
        from stackthreads.scheduler.transports.real import transport as real
        real.GRACE = 0.1
        def hang(parent):
            send(parent, None)
            time.sleep(3600)
        async def main():
            spawn(hang, self_pid(), on=1)
            await receive()
            spawn(divmod, 1, 0)
        go(main)
    """
    code, _, err = script(tmp_path, program, transport)
    assert code != 0 and "ZeroDivisionError" in err
