"""Every transport leaves the same output and the same files."""

import gzip
import zipfile

import pytest
from runtime_kit import BOTH_MPIS, script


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


@pytest.mark.parametrize("transport", ["sim", "process"])
def test_what_was_made_before_the_run_is_written_and_finalised_once(tmp_path, transport):
    program = """
        import atexit, ctypes, gc, gzip, logging.handlers, tempfile
        out = open("rows", "w"); out.write("header ")
        packed = gzip.open("packed.gz", "wt"); packed.write("once")
        folder = tempfile.TemporaryDirectory(dir=".")
        held = logging.handlers.MemoryHandler(99, target=(log := logging.FileHandler("log")))
        logging.root.addHandler(held); logging.warning("before")
        ctypes.CDLL(None).printf(b"from C ")
        atexit.register(print, "at exit")
        gc.freeze()
        def row(number): out.write(f"{number} ")
        async def main():
            for number in range(6): await touch(future(row, number, on=number % 3))
            await touch(future(logging.warning, "during", on=1))
        go(main)
        assert os.path.isdir(folder.name)
        out.close(); packed.close(); folder.cleanup()
    """
    code, out, err = script(tmp_path, program, transport, nodes=3)
    assert (code, out.count("from C"), out.count("at exit"), err) == (0, 1, 1, "")
    assert (tmp_path / "rows").read_text() == "header 0 1 2 3 4 5 "
    assert gzip.decompress((tmp_path / "packed.gz").read_bytes()) == b"once"
    assert sorted((tmp_path / "log").read_text().split()) == ["before", "during"]


@pytest.mark.parametrize("transport", ["process", *BOTH_MPIS])
def test_a_node_ends_as_a_python_process_does(tmp_path, transport):
    program = """
        import atexit, gc, gzip, pathlib, tempfile, threading, warnings, zipfile
        gc.disable()  # Python itself loses what is buffered in a file when it collects the file's cycle
        from stackthreads.scheduler.transports.real import transport
        transport.GRACE = 0.01 if go.keywords["transport"] == "process" else 2
        warnings.simplefilter("ignore", ResourceWarning)
        kept = []
        class Writer(Concurrent):
            def __init__(self): self.file, self.cycle = open("object", "w"), self
            async def write(self, text): self.file.write(text)
        class Footer:
            def __init__(self, file): self.file = file
            def __del__(self): self.file.write(" footer")
        def slowly():
            time.sleep(0.2)
            pathlib.Path("thread").write_text("joined")
        def leave_things_open():
            kept.append(Footer(gzip.open("packed.gz", "wt")))
            kept[0].file.write("body")
            kept.append(archive := zipfile.ZipFile("archive.zip", "w"))
            archive.writestr("member", "zipped")
            kept.append(tempfile.TemporaryDirectory(dir=".", prefix="temporary"))
            atexit.register(pathlib.Path("atexit").write_text, "called")
            threading.Thread(target=slowly).start()
        async def main():
            await (await new(Writer, on=1)).write("unflushed")
            await touch(future(leave_things_open, on=1))
        go(main)
        print(pathlib.Path("object").read_text())
    """
    code, out, err = script(tmp_path, program, transport)
    assert (code, out) == (0, "unflushed\n"), err
    assert [(tmp_path / name).read_text() for name in ("thread", "atexit")] == ["joined", "called"]
    assert not list(tmp_path.glob("temporary*"))
    if "mpi" not in transport:  # there Python itself ends the rank, and may close a file before its user
        assert (gzip.decompress((tmp_path / "packed.gz").read_bytes()), err) == (b"body footer", "")
        with zipfile.ZipFile(tmp_path / "archive.zip") as archive:
            assert archive.read("member") == b"zipped"
