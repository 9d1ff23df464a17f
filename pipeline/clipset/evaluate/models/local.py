"""Serving a checkpoint on this machine with `transformers serve`, for as long as a command runs."""

import ctypes
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2

from clipset.base import files
from clipset.base.console import LOG_EVERY_SECONDS, notice
from clipset.base.libraries import require
from clipset.errors import ClipsetError, SettingsError

LINES_QUOTED = 6
PR_SET_PDEATHSIG = 1


class LocalServer:
    def __init__(self, model: str) -> None:
        """`model` is a name on the Hub, or a folder. Nothing starts before `launch`."""
        require("transformers", "--provider transformers", "transformers", "torch", "uvicorn")
        folder = Path(model)
        if not folder.is_dir() and (model.startswith((".", "/", "-")) or model.count("/") > 1):
            raise SettingsError(f"--model: there is no folder {model}. Correct the path.")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self._model = model
        self._process: subprocess.Popen[bytes] | None = None
        self.url = f"http://127.0.0.1:{self._port}"
        # Training may put new weights into the same folder.
        weights = [(name, os.stat(folder / name).st_mtime) for name in files.walk(folder)]
        self.identity = files.digest(weights)[:8]

    def launch(self) -> None:
        """Start the server, and wait until the model is loaded."""
        if self._process:
            return
        command = [sys.executable, "-m", "transformers.cli.transformers", "serve", self._model]
        command += ["--host", "127.0.0.1", "--port", str(self._port)]
        if sys.platform == "linux" and not any(map(shutil.which, ("nvidia-smi", "rocm-smi"))):
            command += ["--dtype", "float32"]  # Most processors are very slow at half precision.
        notice(f"Loading {self._model}. The first time, it may have to be downloaded.")
        with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "ab") as log:
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, preexec_fn=_die_with_us
            )
            start = told = time.monotonic()
            while not self._is_ready():
                said = Path(log.name).read_text(errors="replace").strip().splitlines() or [""]
                if self._process.poll() is not None:
                    raise ClipsetError(
                        f"`transformers serve` could not load {self._model}. Check that it is a "
                        "vision-language model's name or folder. It said:\n"
                        + "\n".join(said[-LINES_QUOTED:])
                    )
                if time.monotonic() - told > LOG_EVERY_SECONDS:
                    told = time.monotonic()
                    notice(f"Loading, {told - start:.0f} s: {said[-1][:100] or 'starting'}")
                time.sleep(0.2)

    def stop(self) -> None:
        if self._process:
            self._process.kill()  # It holds nothing to save, and would finish its reply first.
            self._process.wait()

    def _is_ready(self) -> bool:
        try:
            return httpx2.get(f"{self.url}/health", trust_env=False).is_success
        except httpx2.HTTPError:
            return False


def _die_with_us() -> None:
    """Have Linux stop the server even if clipset is killed."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
