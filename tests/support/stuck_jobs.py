"""Jobs that misbehave, for the language server's worker, which imports them by name."""

import os
import time


def process_id(job):
    return os.getpid()


def sleep_without_looking(job):
    time.sleep(600)


def hoard(job):
    return len(bytes(4 << 30))
