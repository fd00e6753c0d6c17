"""Headless Chromium, driven by the DevTools protocol over a pair of pipes."""

from __future__ import annotations

import base64
import itertools
import json
import os
import select
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

TIMEOUT_S = 120
# The browser is to reach for nothing by itself, and can resolve no name if it does.
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-first-run",
    "--hide-scrollbars",
    "--force-color-profile=srgb",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
]
# It reads commands from descriptor 3 and answers on 4.
REDIRECT = 'exec "$@" 3<&0 4>&1 </dev/null >&2'
COMPLAINTS = {"Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown"}


class Chromium:
    """One tab. `folder` takes the profile and the log."""

    def __init__(self, folder: Path) -> None:
        program = shutil.which("chromium")
        assert program, "put chromium on PATH, or run: ./dev check browser"
        flags = [*FLAGS, f"--user-data-dir={folder}/profile"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        self._log = folder / "chromium.log"
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                ["sh", "-c", REDIRECT, "sh", program, *flags, "about:blank"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env={**os.environ, "HOME": str(folder)},
                start_new_session=True,
            )
        self._ids = itertools.count(1)
        self._unread = b""
        self._session: dict[str, str] = {}
        self._events: list[Any] = []

    def __enter__(self) -> Chromium:
        try:
            tab = self.call("Target.createTarget", url="about:blank")
            self._session = self.call("Target.attachToTarget", **tab, flatten=True)
            for domain in ("Page", "Network", "Log", "Runtime"):
                self.call(f"{domain}.enable")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._process:
            os.killpg(self._process.pid, signal.SIGKILL)

    def _receive(self) -> Any:
        assert self._process.stdout
        while b"\0" not in self._unread:
            ready = select.select([self._process.stdout], [], [], TIMEOUT_S)[0]
            more = os.read(self._process.stdout.fileno(), 1 << 20) if ready else b""
            assert more, f"Chromium does not answer:\n{self._log.read_text()}"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self._events.append(message)
        return message

    def call(self, method: str, **params: object) -> Any:
        assert self._process.stdin
        request = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while (answer := self._receive()).get("id") != request["id"]:
            pass
        assert "result" in answer, answer
        return answer["result"]

    def _seen(self, *methods: str) -> list[Any]:
        return [event["params"] for event in self._events if event["method"] in methods]

    def resize(self, width: int) -> None:
        window = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **window)

    def open(self, page: Path, width: int = 1200) -> None:
        self.resize(width)
        self._events.clear()
        answer = self.call("Page.navigate", url=page.as_uri())
        assert "errorText" not in answer, f"{page}: {answer}"
        while not self._seen("Page.loadEventFired"):
            self._receive()

    def requests(self) -> list[str]:
        """Every URL that was asked for since the page was opened."""
        return [seen["request"]["url"] for seen in self._seen("Network.requestWillBeSent")]

    def complaints(self) -> list[Any]:
        """All that its console shows."""
        return self._seen(*COMPLAINTS)

    def evaluate(self, expression: str) -> Any:
        answer = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def screenshot(self) -> bytes:
        """The whole page, as PNG."""
        clip = {**self.call("Page.getLayoutMetrics")["cssContentSize"], "scale": 1}
        picture = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        return base64.b64decode(picture["data"])
