"""Run the user's `oc` or `kubectl`, with a timeout on every call."""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson

from analyzer.schema.collection import Outcome

SHOW_CONTEXT = ("config", "view", "--minify", "--output=json")

_CLIENTS = ("oc", "kubectl")
_MESSAGE_CHARACTERS = 400
# kubectl prints the API's reason in brackets. The first match wins.
_ERRORS: dict[Outcome, re.Pattern[str]] = {
    "refused": re.compile(r"\((?:Forbidden|Unauthorized)\)|You must be logged in"),
    "not-served": re.compile(r"\((?:NotFound|MethodNotAllowed)\)"),
    "timed-out": re.compile(r"\((?:Server)?Timeout\)|deadline exceeded|i/o timeout|timed out"),
}
_NOISE = re.compile(r"[IWE]\d{4} \d\d:|Warning: ")
_ERROR_PREFIX = re.compile(r"^(?:Error from server(?: \(\w+\))?|error): ")
_USER_IN_URL = re.compile(r"(?<=://)[^/@\s]*@")


@dataclass(frozen=True)
class Answer:
    """How a command ended: with its output, or with the client's error message."""

    outcome: Outcome
    message: str | None = None
    body: bytes = b""

    @property
    def is_ok(self) -> bool:
        return self.outcome == "ok"

    def fields(self) -> dict[str, Any]:
        """Return the JSON object in the body, or an empty one if there is none."""
        with suppress(orjson.JSONDecodeError):
            if isinstance(decoded := orjson.loads(self.body), dict):
                return decoded
        return {}


class Client:
    """Runs commands from any thread, until `stop` is called."""

    def __init__(
        self, program: str, *, kubeconfig: str | None, context: str | None, timeout: float
    ) -> None:
        self.program = program
        self.kubeconfig = kubeconfig
        self.context = context
        self.stopped = threading.Event()
        self._timeout = timeout
        self._running: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.Lock()

    def command(self, *arguments: str) -> list[str]:
        options = {"kubeconfig": self.kubeconfig, "context": self.context}
        given = (f"--{name}={value}" for name, value in options.items() if value)
        return [self.program, *given, *arguments]

    def get(self, url: str) -> Answer:
        return self.run("get", "--raw", url)

    def run(self, *arguments: str) -> Answer:
        with self._lock:
            if self.stopped.is_set():
                return Answer("interrupted")
            try:
                # In a session of its own, its credential plugins can be killed with it.
                process = subprocess.Popen(
                    self.command(*arguments),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    start_new_session=True,
                )
            except OSError as error:
                return Answer("failed", f"{self.program} cannot be run: {error.strerror}")
            self._running.add(process)
        try:
            with process:
                return self._answer_of(process)
        finally:
            with self._lock:
                self._running.remove(process)

    def stop(self) -> None:
        """Kill the running commands, and make every later one end at once as `interrupted`."""
        with self._lock:
            self.stopped.set()
            for process in self._running:
                _kill(process)

    def _answer_of(self, process: "subprocess.Popen[bytes]") -> Answer:
        try:
            body, errors = process.communicate(timeout=self._timeout)
        except subprocess.TimeoutExpired as expired:
            _kill(process)
            said = _error_message(expired.stderr or b"")
            waited = f"no answer in {self._timeout:g} s"
            return Answer("timed-out", f"{waited}; {said}" if said else waited)
        if process.returncode == 0:
            return Answer("ok", body=body)
        if self.stopped.is_set():
            return Answer("interrupted")
        text = errors.decode(errors="replace")
        outcomes: list[Outcome] = [name for name, form in _ERRORS.items() if form.search(text)]
        message = _error_message(errors) or f"exit code {process.returncode}"
        return Answer(outcomes[0] if outcomes else "failed", message)


def find_client() -> str | None:
    """Return `oc` if it is installed, or else `kubectl`."""
    return next(filter(shutil.which, _CLIENTS), None)


def without_login(text: str) -> str:
    """Remove `user:password@` from the URLs in a text."""
    return _USER_IN_URL.sub("", text)


def _error_message(errors: bytes) -> str:
    lines = errors.decode(errors="replace").splitlines()
    message = " ".join(line.strip() for line in lines if line.strip() and not _NOISE.match(line))
    return without_login(_ERROR_PREFIX.sub("", message))[:_MESSAGE_CHARACTERS]


def _kill(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        process.kill()
    elif process.returncode is None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
