import pytest

from stackthreads.debugger.boundary.record import RingTape, before_float, is_overwritten


def test_the_newest_entries_survive_the_wrapping_of_the_ring():
    tape, starts = RingTape(capacity=500), []
    entries = [(n, 0, True, b"x" * (n % 70)) for n in range(200)]
    for entry in entries:
        starts.append(tape.position)
        tape.write(entry)
    first = next(n for n, start in enumerate(starts) if not is_overwritten(start, tape.position, 500))
    tape.end, tape.position = tape.position, starts[first]
    assert list(iter(tape.read, None)) == entries[first:]
    assert first < 198


def test_an_entry_that_would_fill_the_ring_is_refused():
    with pytest.raises(ValueError, match="too large"):
        RingTape(capacity=500).write((2, 0, True, bytes(400)))


def test_a_float_that_is_written_the_quick_way_reads_alike_all_around_the_ring():
    tape = RingTape(100)
    for value in map(float, range(20)):
        start = tape.position
        tape.write_float(before_float(1 << 29), value)
        tape.position, tape.end = start, tape.position
        assert (tape.read(), tape.read()) == ((1 << 29, 0, True, value), None)
