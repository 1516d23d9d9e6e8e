from stackthreads import Channel, Concurrent, exclusive, future, reply, run, touch


class Printer(Concurrent):
    def __init__(self):
        self.pages = []

    @exclusive
    async def refill(self, paper):
        self.pages.append(await touch(paper))  # @refill
        return "refilled"  # @refilled

    @exclusive  # @decorator
    async def put(self, page):  # @def
        """Print one page."""  # @docstring
        self.pages.append(page)  # @put
        return len(self.pages)  # @counted


async def clerk(printer):
    count = await printer.put("memo")  # @ask
    return count  # @answered


async def mechanic(printer, paper):
    state = await printer.refill(paper)  # @repair
    return state  # @repaired


async def main():
    printer, paper = Printer(), Channel()
    future(mechanic, printer, paper)
    future(clerk, printer)  # @fork_clerk
    future(printer.put, "note")  # @fork_method
    reply(paper, "blank")  # @reply
    print(printer.pages)  # @last


if __name__ == "__main__":
    run(main)
