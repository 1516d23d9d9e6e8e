"""Two OS threads take two locks in opposite orders. There is no loop."""

import threading
import time

left, right = threading.Lock(), threading.Lock()


def both(arrives, first, second):
    time.sleep(arrives)
    with first:
        time.sleep(0.001)
        with second:
            pass


threading.Thread(target=both, args=(0, left, right)).start()
threading.Thread(target=both, args=(0.03, right, left)).start()
