"""One line, and nothing left behind, however a command ends.

The command runs in a forked process, and the process that the user started only waits for it.
A process cannot do this for itself: compiled libraries abort when memory runs out, the system kills
without notice, and Python handles no signal while polars runs. The fork comes before any library is
imported, and this module imports next to nothing, so it adds no time to speak of.
"""

import _thread
import errno
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

#: An exit status, and the line that explains it.
Failure = tuple[int, str]

_NO_MEMORY = 1, "Error: there is not enough memory. Use fewer --jobs, or part of the data."
_LOST_WORKER = 1, "Error: a worker was killed, perhaps for lack of memory. Use fewer --jobs."
_CLOSED_PIPE = 141, "Stopped: the pipe was closed before all the output was written."
#: What Rust, OpenBLAS, the C and C++ libraries and Python say when they get no memory or thread.
_MEMORY_SIGNS = (
    "memory allocation",
    "allocate memory",
    "out of memory",
    "bad_alloc",
    "pthread_create failed",
    "failed to map segment",
    "can't start new thread",
    "could not spawn thread",
    "failed to spawn thread",
)
#: With less room than this, an unexplained error is put down to memory. polars maps about as much.
_ROOM = 1 << 28
#: How long joblib's tracker gets to remove its folders and semaphores. It needs a fraction of this.
_GRACE_SECONDS = 10
#: How much is kept of what workers and compiled libraries write to standard error.
_KEPT_BYTES = 1 << 20
#: The kinds of note that a command sends: a temporary folder, a failure, and an orderly end.
_FOLDER, _FAILED, _ENDED = b"D", b"F", b"E"

#: In a supervised command, the pipe for those notes.
_notes: list[int] = []


def _note(kind: bytes, text: str = "") -> None:
    for pipe in _notes:
        os.write(pipe, kind + os.fsencode(text) + b"\0")


def temporary_folder(parent: str | os.PathLike[str], prefix: str) -> str:
    """A new private folder. The caller removes it; if the command dies, its supervisor does."""
    folder = os.path.join(os.path.abspath(parent), prefix + os.urandom(8).hex())
    _note(_FOLDER, folder)  # First, so that it never exists unknown.
    os.mkdir(folder, 0o700)
    return folder


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error, and those that it arose from."""
    while error is not None:
        yield error
        error = error.__context__


def _tells_of_memory(text: str) -> bool:
    return any(sign in text.lower() for sign in _MEMORY_SIGNS)


def _has_room() -> bool:
    try:
        bytes(_ROOM)  # Pages of zeros are reserved, and never touched.
    except MemoryError:
        return False
    return True


def _stopped(number: int) -> Failure:
    name = signal.Signals(number).name
    return 128 + number, "Interrupted." if number == signal.SIGINT else f"Stopped by {name}."


def _failure(error: BaseException) -> Failure | None:
    """What to say of an exception, unless it is an ordinary exit or a fault in the program."""
    if isinstance(error, SystemExit) and not error.__cause__:
        return None
    for cause in causes(error):
        if isinstance(cause, KeyboardInterrupt):
            return _stopped(signal.SIGINT)
        if isinstance(cause, BrokenPipeError):
            return _CLOSED_PIPE
        if isinstance(cause, MemoryError) or _tells_of_memory(str(cause)):
            return _NO_MEMORY
        if type(cause).__name__ == "TerminatedWorkerError":  # joblib may not be imported.
            return _LOST_WORKER
        if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return (
                2,
                f"Error: {cause.filename or 'the output'} cannot be written: {cause.strerror}.",
            )
    return None if _has_room() else _NO_MEMORY


def _end(status: int, text: bytes) -> None:
    """Exit at once, since flushing an output that has failed would fail again."""
    with suppress(OSError):
        os.write(2, text)
    os._exit(status)


def _attempt(command: Callable[[], object]) -> None:
    try:
        command()
    except BaseException as error:
        if failure := _failure(error):
            status, line = failure
            if not _notes:
                print(line, file=sys.stderr)
                sys.exit(status)
            _note(_FAILED, line)
            _end(status, b"")
        _note(_ENDED)
        raise
    _note(_ENDED)


def _signal_all(leader: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


def _follow(lifeline: int) -> None:
    """Do not outlive a supervisor that was killed outright."""
    os.read(lifeline, 1)
    _signal_all(os.getpid(), signal.SIGTERM)


def _listen(child: int, notes: int, errors: int) -> tuple[list[bytes], bytes]:
    """The command's notes, and its libraries' messages, once it and all its workers are gone."""
    heard, still_open, deadline = {notes: b"", errors: b""}, [notes, errors], None
    while still_open:
        wait = None if deadline is None else max(0.0, deadline - time.monotonic())
        if not (ready := select.select(still_open, [], [], wait)[0]) or wait == 0:
            _signal_all(child, signal.SIGKILL)
            break
        for pipe in ready:
            if more := os.read(pipe, 1 << 16):
                heard[pipe] = (heard[pipe] + more)[-_KEPT_BYTES:]
                continue
            still_open.remove(pipe)
            if pipe == notes:
                # This ends the workers. joblib's tracker ignores it, cleans up, and then exits.
                _signal_all(child, signal.SIGTERM)
                deadline = time.monotonic() + _GRACE_SECONDS
    return heard[notes].split(b"\0"), heard[errors]


def _verdict(status: int, notes: list[bytes], said: bytes, received: list[int]) -> Failure | None:
    """Why a command ended, unless it has spoken for itself. A negative status is a signal."""
    if status >= 0 and _ENDED in notes:
        return None
    if received:
        return _stopped(received[0])
    for note in notes:
        if note.startswith(_FAILED):
            return status, os.fsdecode(note[1:])
    text = said.decode(errors="replace").strip()
    if _tells_of_memory(text):
        return _NO_MEMORY
    if -status in (signal.SIGINT, signal.SIGTERM):
        return _stopped(-status)
    how = signal.strsignal(-status) if status < 0 else f"status {status}"
    last = text and f" Its last message was: {text.splitlines()[-1]}"
    line = f"Error: the command died ({how}), perhaps for lack of memory.{last}"
    return 128 - status if status < 0 else status or 1, line


def _watch(child: int, stops: set[signal.Signals], notes: int, errors: int) -> None:
    """Wait for the command, remove what it left, and exit."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        os.kill(child, signal.SIGKILL)
        _signal_all(child, signal.SIGTERM)

    def suspend(*_: object) -> None:
        _signal_all(child, signal.SIGSTOP)
        os.kill(os.getpid(), signal.SIGSTOP)
        _signal_all(child, signal.SIGCONT)

    for number in stops:
        signal.signal(number, suspend if number == signal.SIGTSTP else stop)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, stops)
    sent, said = _listen(child, notes, errors)
    signal.pthread_sigmask(signal.SIG_BLOCK, stops)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    for folder in (note[1:] for note in sent if note.startswith(_FOLDER)):
        if os.path.exists(folder):
            import shutil

            shutil.rmtree(folder, ignore_errors=True)
    if failure := _verdict(status, sent, said, received):
        # A progress bar may have hidden the cursor.
        fresh_line = b"\r\x1b[K\x1b[?25h" if os.isatty(2) else b""
        status, said = failure[0], fresh_line + os.fsencode(failure[1]) + b"\n"
    _end(status, said)


def supervised(command: Callable[[], object]) -> None:
    """Run a command under a supervisor. Where there is no fork, only exceptions are explained."""
    if not (hasattr(os, "fork") and sys.stderr):
        return _attempt(command)
    every = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP
    stops = {number for number in every if signal.getsignal(number) != signal.SIG_IGN}
    signal.pthread_sigmask(signal.SIG_BLOCK, stops)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it is ignored, the exit status is lost.
    (notes, noting), (errors, erring), (lifeline, held) = os.pipe(), os.pipe(), os.pipe()
    if child := os.fork():
        for pipe in (noting, erring, lifeline):
            os.close(pipe)
        return _watch(child, stops, notes, errors)
    # In a session of their own, the command and its workers can be ended together, and Ctrl-C
    # reaches only the supervisor.
    os.setsid()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, stops)
    _notes.append(noting)
    # The command's own messages go straight out. Those of workers and compiled libraries are held
    # until the end, and dropped if one line explains a failure better.
    sys.stderr = os.fdopen(os.dup(2), "w", 1, sys.stderr.encoding, "backslashreplace")
    os.dup2(erring, 2)
    for pipe in (notes, errors, erring, held):
        os.close(pipe)
    with suppress(RuntimeError):  # There is no memory for a thread, as the command will soon find.
        _thread.start_new_thread(_follow, (lifeline,))
    return _attempt(command)
