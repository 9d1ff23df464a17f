"""Jobs for the pool's tests. Workers must be able to import them."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from clipset.errors import MediaError


@dataclass
class Behaving:
    how: str
    folder: Path

    @property
    def patience(self):
        return 1 if self.how == "hang" else 30

    def __call__(self):
        tried = self.folder / self.how
        first_try = not tried.exists()
        tried.touch()
        if self.how == "crash" or (self.how == "crash once" and first_try):
            os.kill(os.getpid(), signal.SIGKILL)
        if self.how == "hang":
            time.sleep(600)
        if self.how == "refuse":
            raise MediaError("unusable")
        return "done"
