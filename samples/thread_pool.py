"""A pool's jobs wait for jobs queued behind them.

`continue` stops when nothing can go on. Both pages wait for their images, which no OS thread is free to
fetch: see `info queues all`. `break fetch_page` and `run` stop inside the pool.
"""

import threading
from concurrent.futures import ThreadPoolExecutor

WORKERS = 2
all_busy = threading.Barrier(WORKERS)


def fetch_image(page: str) -> str:
    return f"{page}.png"


def fetch_page(pool: ThreadPoolExecutor, page: str) -> str:
    all_busy.wait()  # as on a busy day
    image = pool.submit(fetch_image, page)
    return f"{page} with {image.result()}"


def main() -> None:
    with ThreadPoolExecutor(WORKERS, thread_name_prefix="fetcher") as pool:
        pages = [pool.submit(fetch_page, pool, page) for page in ("home", "news")]
        for page in pages:
            print(page.result())


if __name__ == "__main__":
    main()
