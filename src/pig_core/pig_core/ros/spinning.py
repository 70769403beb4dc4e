"""Running callbacks in batches."""

from contextlib import suppress

from rclpy.executors import SingleThreadedExecutor, TimeoutException


def run_ready_callbacks(executor: SingleThreadedExecutor) -> int:
    """Run one callback of everything that is ready now, and return how many ran.

    rclpy goes through every subscription each time that it waits, which in a large barn costs more
    than a message does. Call this, and sleep if it returns 0: the messages then share one wait.
    """
    count = 0
    with suppress(TimeoutException):
        while True:
            callback, _, _ = executor.wait_for_ready_callbacks(timeout_sec=0)
            callback()
            callback.result()  # raises what the callback raised
            count += 1
    return count
