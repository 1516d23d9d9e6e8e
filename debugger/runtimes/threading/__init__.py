"""OS threads, as `threading`, `queue` and `concurrent.futures` make and use them."""
