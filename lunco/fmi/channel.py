"""Requests to one host, in this process or in a worker, and what it says in return."""

from __future__ import annotations

import ctypes
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from ctypes import addressof, sizeof

import numpy as np

from lunco.errors import RunError
from lunco.fmi.description import Description
from lunco.fmi.hosting import PREFIX, Hosting
from lunco.fmi.mailbox import CHUNK, ENTRY, GONE, HUNG, MESSAGES, Link, Mailbox, Verb, host_library
from lunco.fmi.worker import Worker
from lunco.native import address_of, indices

_LOG = logging.getLogger("lunco")
_OK, _WARNING = 0, 1
_MOST_MESSAGES = 100
_PATIENCE = 5.0  # seconds that a worker has to free its FMU and leave
_INTERPRETER = indices(
    address_of(getattr(ctypes.pythonapi, name))
    for name in ("PyGILState_Ensure", "PyGILState_Release", "PyErr_CheckSignals", "PyErr_Clear", "PyErr_SetInterrupt")
)
_FMI2_LETTERS = {"Float64": "r", "Int32": "i", "Boolean": "b", "String": "s"}


class Channel:
    """It fills `link`, which the tape's routines point at, and which outlives it."""

    def __init__(self, name: str, description: Description, hosting: Hosting, link: Link) -> None:
        self._name, self._description, self._hosting, self._link = name, description, hosting, link
        self._library = host_library()
        count = len(description.variables)
        size = sizeof(Mailbox) + count * ENTRY.itemsize
        self._worker = Worker(self._library._name, size, dict(hosting.environment)) if hosting.isolated else None
        if self._worker:
            link.box, link.host = addressof(ctypes.c_char.from_buffer(self._worker.memory)), None
            link.socket, link.timeout = self._worker.socket.fileno(), hosting.timeout
        else:
            self._memory = np.zeros((size + self._library.host_size()) // 8, np.int64)
            link.box, link.host = self._memory.ctypes.data, self._memory.ctypes.data + size
        self._on_messages = ctypes.CFUNCTYPE(None)(self._pass_on)
        link.interpreter, link.on_messages = _INTERPRETER.ctypes.data, address_of(self._on_messages)
        link.n_heard = link.lost = 0
        self.box = Mailbox.from_address(link.box)
        memory = (ctypes.c_ubyte * size).from_address(link.box)
        self.entries = np.ctypeslib.as_array(memory)[sizeof(Mailbox) :].view(ENTRY)
        self.box.logging = _LOG.isEnabledFor(logging.DEBUG)
        self._loss, self._n_logged = "", 0

    def ask(self, verb: Verb) -> None:
        self.box.verb = verb
        if status := self._library.ask(addressof(self._link)):
            raise RunError(self.explain(status))

    def forget_step(self) -> None:
        """A tick has failed before it came to the step that an errand took, so no one is to hear of that."""
        if self._link.ahead:
            self._link.ahead, self._link.n_heard = False, self.box.n_messages

    def put(self, data: bytes) -> None:
        """Make these bytes the host's parcel."""
        for offset in range(0, len(data) or 1, CHUNK):
            self.box.offset, self.box.size = offset, len(data)
            ctypes.memmove(self.box.chunk, part := data[offset : offset + CHUNK], len(part))
            self.ask(Verb.PUT)

    def take(self) -> bytes:
        parts, size = [], self.box.size
        for offset in range(0, size, CHUNK):
            self.box.offset = offset
            self.ask(Verb.TAKE)
            parts.append(ctypes.string_at(self.box.chunk, min(CHUNK, size - offset)))
        return b"".join(parts)

    def put_texts(self, texts: Iterable[bytes]) -> None:
        self.put(b"".join(np.int64(len(text)).tobytes() + text + b"\0" for text in texts))

    def take_texts(self) -> Iterator[bytes]:
        data, at = self.take(), 0
        while at < len(data):
            size = int(np.frombuffer(data, np.int64, 1, at)[0])
            yield data[at + 8 : at + 8 + size]
            at += 8 + size + 1

    def messages(self, first: int = 0) -> list[tuple[int, bytes, str]]:
        """The status, category and text of those from number `first` on that the mailbox still holds."""
        last = self.box.n_messages
        found = (self.box.messages[number % MESSAGES] for number in range(max(first, last - MESSAGES), last))
        return [(each.status, each.category, self._worded(each.text.decode(errors="replace"))) for each in found]

    def _worded(self, text: str) -> str:
        """FMI 2 writes a variable as `#r3#`, and the host as `#v3#`."""
        variables = self._description.variables

        def name(found: re.Match[str]) -> str:
            letter, number = found[1], int(found[2])
            if letter == "v" and number < len(variables):
                return variables[number].name
            same = (
                each.name for each in variables if (_FMI2_LETTERS.get(each.type), each.reference) == (letter, number)
            )
            return next(same, found[0])

        if (found := re.match(r"#v(\d+)#", text)) and text.endswith("#range#") and int(found[1]) < len(variables):
            variable = variables[int(found[1])]
            exact = ", or beyond 2^53, where a port loses digits" * variable.type.endswith("Int64")
            text = text.replace("#range#", "its range of {:g} to {:g}".format(*variable.spec.limits) + exact)
        if text.endswith("#discard#"):
            interface = self._hosting.interface
            could_retry = self._description.version == 2 and interface.can_roll_back and interface.variable_steps
            retry = f', or have it retried with {PREFIX}rollback = "always"' * (could_retry and not self._hosting.retry)
            text = text.replace("#discard#", f"Give it a shorter {PREFIX}communicationPeriod{retry}")
        return re.sub(r"#([vribs])(\d{1,10})#", name, text).strip()

    def _pass_on(self) -> None:
        """Errors are not logged, since they become the run's."""
        link, total = self._link, self.box.n_messages
        if (missed := total - link.n_heard - MESSAGES) > 0:
            _LOG.warning("note: %s: %d messages were dropped, as too many came at once", self._name, missed)
        for status, _, text in self.messages(link.n_heard):
            self._n_logged += status <= _WARNING
            if status == _WARNING:
                _LOG.warning("warning: %s: %s", self._name, text)
            elif status == _OK:
                _LOG.info("note: %s: %s", self._name, text)
        link.n_heard = total
        if self._n_logged >= _MOST_MESSAGES and not self.box.logging:
            _LOG.warning("note: %s: further messages are shown only with --verbose", self._name)
            link.on_messages = None

    @contextmanager
    def hushed(self) -> Iterator[None]:
        """For calls that are made again, whose messages have been passed on before."""
        link = self._link
        listener, link.on_messages = link.on_messages, None
        try:
            yield
        finally:
            link.on_messages, link.n_heard = listener, self.box.n_messages

    def explain(self, status: int) -> str:
        """Why a request failed, with the prim and the FMU's last words."""
        if status < GONE or not self._worker:
            errors = [text for level, _, text in self.messages(self.box.first_message) if level > _WARNING]
            return f"{self._name}: {'; '.join(errors) or self.box.failure.decode() + self._last_words()}"
        if not self._loss:
            hung = f"did not answer in {self._hosting.timeout:g} s ({PREFIX}timeout)"
            ending = self._worker.stop(_PATIENCE if status == GONE else 0)
            self._loss = ending or (hung if status == HUNG else "was interrupted")
        during = f" in its step from t = {self.box.clock.start:.6g} s" * self.box.clock.step_due
        during = {Verb.SAVE: " while saving its state", Verb.RESTORE: " while restoring its state"}.get(
            self.box.verb, during
        )
        return f"{self._name}: the FMU {self._loss}{during}{self._last_words()}"

    def _last_words(self) -> str:
        last = [text for _, _, text in self.messages()][-5:]
        return f" (its last messages: {'; '.join(last)})" if last else ""

    def close(self) -> None:
        link = self._link
        self.forget_step()
        link.timeout, self.box.verb = min(link.timeout, _PATIENCE), Verb.CLOSE
        try:
            if not link.lost and (status := self._library.ask(addressof(link))):
                _LOG.warning("warning: %s, while it was being freed", self.explain(status))
        finally:
            link.box = link.host = None
            del self.box, self.entries
            if self._worker:
                self._worker.close(0 if link.lost else _PATIENCE)
