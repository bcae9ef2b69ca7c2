"""Wait for a condition that another thread or process will make true."""

import time


def wait_until(condition, timeout=180):
    """Poll `condition` until it returns a true value, and fail after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"{condition.__qualname__} is false after {timeout} s"
        time.sleep(0.05)
