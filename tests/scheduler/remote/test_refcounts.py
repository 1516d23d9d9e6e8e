"""References across nodes."""

import gc
import weakref

from runtime_kit import echo, everywhere, until

from stackthreads import Channel, Concurrent, future, new, self_pid, touch


class Box(Concurrent):
    content = None

    async def swap(self, content):
        self.content, content = content, self.content
        return content


@everywhere
async def test_references_keep_their_identity_through_other_nodes():
    async def relay(values):
        return await touch(future(echo, values, on=2))

    references = [Channel(), future(int), Box(), await new(Box, on=1), future(int, on=2), self_pid()]
    returned = await touch(future(relay, references, on=1))
    assert returned == references and set(returned) == set(references) and len(set(returned)) == 6
    assert returned[2] is references[2]


@everywhere
async def test_a_reference_lives_while_any_node_holds_it_and_no_longer():
    async def is_freed():
        for on in 1, 2:
            await touch(future(gc.collect, 0, on=on))
        return watch() is None

    async def pass_on(holder, value):
        await holder.swap(value)

    holder = await new(Box, on=2)
    for make in Channel, Box, lambda: future(int):
        value = make()
        watch = weakref.ref(value)
        await touch(future(pass_on, holder, value, on=1))
        del value
        assert not await is_freed()
        assert await holder.swap(None) is watch()
        await until(is_freed)
