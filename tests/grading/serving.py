"""Serving the grading page, and reading what it saves."""

import csv
import re
import signal
from contextlib import contextmanager

from tests.studio import NAME

MOOD = {
    "mood": {"question": "What mood?", "choices": ["calm", "cross"], "rules": "<b>Tails</b> count."}
}


def read_csv(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@contextmanager
def serving(studio, *options):
    with studio.start("grade", NAME, *options) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())
            assert address, server.stderr.read()
            yield address[0]
        finally:
            server.send_signal(signal.SIGKILL)


def at(page, words):
    page.locator("#step", has_text=words).wait_for()
