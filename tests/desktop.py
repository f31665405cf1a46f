"""A screen of a test's own, on Xvfb, with a real window on it that xdotool drives."""

import contextlib
import json
import os
import subprocess
import sys
import time

import numpy as np
from PIL import ImageGrab

PATIENCE_SECONDS = 180


@contextlib.contextmanager
def virtual_display(size):
    words = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "{}x{}x24".format(*size)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


class Viewer:
    """With no window manager the window lies at the screen's corner, and keys go to what is under the pointer."""

    def __init__(self, display, log, *words):
        self._display, self._log = display, log
        self._environment = {**os.environ, "DISPLAY": display, "XDG_SESSION_TYPE": "x11"}
        self._environment.pop("WAYLAND_DISPLAY", None)
        with log.open("w") as errors:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "polykiln", "view", *map(str, words), "--json"],
                env=self._environment,
                stdout=subprocess.PIPE,
                stderr=errors,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._process:
            self._process.kill()

    def do(self, words):
        subprocess.run(["xdotool", *words.split()], env=self._environment, check=True)

    def drag(self, start, end, button=1):
        self.do("mousemove {} {} mousedown {} mousemove {} {} mouseup {}".format(*start, button, *end, button))

    def screen(self):
        return np.asarray(ImageGrab.grab(xdisplay=self._display).convert("RGB")).astype(int)

    def errors(self):
        return self._log.read_text()

    def until(self, holds):
        """The first screen of which it holds."""
        end = time.monotonic() + PATIENCE_SECONDS
        while not holds(screen := self.screen()):
            assert self._process.poll() is None and time.monotonic() < end, self.errors()
            time.sleep(0.1)
        return screen

    def close(self):
        self.do("key Escape")
        printed, _ = self._process.communicate(timeout=PATIENCE_SECONDS)
        assert self._process.returncode == 0, self.errors()
        return json.loads(printed)
