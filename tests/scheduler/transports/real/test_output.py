"""Every transport leaves the same output and the same files."""

from runtime_kit import script


def test_buffered_output_is_printed_once_and_in_causal_order(tmp_path):
    program = """
        async def main():
            print("a", end="")
            await touch(future(lambda: print("b", end=""), on=1))
            restart_node(1)
            print("c")
            future(lambda: print("d", end=""), on=1)
            spawn(tail, on=1)
        async def tail():
            try: await receive()
            finally: print("e", end="")
        print("before", end=" ")
        go(main)
        print(" after")
    """
    assert script(tmp_path, program, "process") == (0, "before abc\nde after\n", "")
