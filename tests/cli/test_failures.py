"""However a command ends, it says one line and leaves nothing behind.

Each test starts the real program, and acts only once that has reached a known point.
"""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import pseudocount

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and /proc")

COIN = "fit proportion --sequence HHT"
OLD = dict.fromkeys(["old.csv", "old.fit"], "older")
#: A model whose workers say who they are, and then wait.
WAITING = """
import os, time
import pseudocount as pc

MAIN = os.getpid()

class Waiting(pc.Model):
    parameters = {"p": pc.Parameter(pc.Beta(2, 2), low=0, high=1)}
    columns = {"outcome": pc.Input("binary")}

    def response(self, parameters, stimulus):
        if os.getpid() != MAIN:
            os.write(1, b"%d\\n" % os.getpid())
            time.sleep(600)
        return pc.Bernoulli(parameters["p"])
"""


@pytest.fixture
def start(tmp_path):
    """Start the program, after some Python, in a folder that is also its temporary folder."""
    started = []
    for name, text in OLD.items():
        (tmp_path / name).write_text(text)

    def begin(line, before="", **streams):
        code = f"import os, signal, sys\nsignal.signal(2, signal.default_int_handler)\n{before}\n"
        code += "from pseudocount.__main__ import run\nrun()"
        folders = dict.fromkeys(["TMPDIR", "JOBLIB_TEMP_FOLDER"], str(tmp_path))
        source = {"PYTHONPATH": str(Path(pseudocount.__file__).parents[1])}
        process = subprocess.Popen(
            [sys.executable, "-B", "-c", code, *line.split()],
            cwd=tmp_path,
            env=os.environ | folders | source,
            start_new_session=True,
            text=True,
            **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams,
        )
        started.append((process, set(tmp_path.iterdir())))
        return process

    yield begin
    for process, files in started:
        with process:
            process.kill()
        assert set(tmp_path.iterdir()) == files
    assert {name: (tmp_path / name).read_text() for name in OLD} == OLD


def ends(process, status, words):
    process.wait(120)
    lines = process.stderr.read().splitlines()
    assert (process.returncode, len(lines)) == (status, 1), lines
    assert words in lines[0]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def at(event, name, action):
    """Python that acts when the program raises an audit event about something so named."""
    return f"sys.addaudithook(lambda e, a: e == {event!r} and {name!r} in str(a[0]) and ({action}))"


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


PAUSE = "os.write(1, b'%d\\n' % os.getpid()), signal.pause()"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_importing(start, number):
    process = start(COIN, "signal.signal(1, signal.SIG_DFL)\n" + at("import", "click", PAUSE))
    process.stdout.readline()
    os.killpg(process.pid, number)
    ends(process, 128 + number, "Interrupted" if number == signal.SIGINT else number.name)


def test_a_signal_while_a_pipe_is_open(start, tmp_path):
    process = start("fit proportion - --outcome y")
    process.stdin.write("y\n" + "1\n" * 1000)
    process.stdin.flush()
    until(lambda: list(tmp_path.glob("pseudocount-*/stdin")))
    process.terminate()
    ends(process, 143, "SIGTERM")


def test_a_signal_while_writing(start, tmp_path):
    process = start(f"{COIN} --save old.fit --format csv", at("os.rename", ".writing-", PAUSE))
    while not process.stdout.readline().strip().isdigit():
        assert process.poll() is None
    assert list(tmp_path.glob(".writing-*/old.fit"))
    process.send_signal(signal.SIGINT)
    ends(process, 130, "Interrupted")


@pytest.mark.parametrize("victim", ["worker", "command"])
def test_workers_end_with_the_command(start, tmp_path, victim):
    (tmp_path / "own.py").write_text(WAITING)
    (tmp_path / "rows.csv").write_text("id,k,n\n" + "".join(f"{i},{i},400\n" for i in range(400)))
    process = start("fit own.py:Waiting rows.csv --outcome k --trials n --by id --jobs 2")
    worker = int(process.stdout.readline())
    if victim == "worker":
        os.kill(worker, signal.SIGKILL)
        ends(process, 1, "a worker was killed")
    else:
        os.killpg(process.pid, signal.SIGINT)
        ends(process, 130, "Interrupted")
    for pid in [worker, *map(int, process.stdout)]:
        until(lambda pid=pid: not is_running(pid))


def test_the_command_does_not_outlive_its_supervisor(start):
    process = start(COIN, at("import", "click", PAUSE))
    command = int(process.stdout.readline())
    process.kill()
    until(lambda: not is_running(command))


@pytest.mark.parametrize(
    ("action", "status"),
    [
        ("bytes(1 << 62)", 1),
        ("os.write(2, b'memory allocation of 8 bytes failed\\nnote: more\\n'), os.abort()", 1),
        ("os.kill(os.getpid(), 9)", 137),
    ],
)
def test_no_memory(start, action, status):
    before = "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
    ends(start(COIN, before + at("import", "click", action)), status, "memory")


def test_a_fault_in_the_program_keeps_its_traceback(start):
    process = start(COIN, at("import", "click", "1 / 0"))
    assert "ZeroDivisionError" in process.communicate()[1]
    assert process.returncode == 1


def test_standard_output_that_is_cut_short(start, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))"
    with open(tmp_path / "out", "w") as file:
        ends(start(f"{COIN} --format csv", limit, stdout=file), 2, "output cannot be written")


def test_a_closed_pipe(start):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(f"{COIN} --save old.fit", stdout=writer)
    os.close(writer)
    ends(process, 141, "pipe was closed")


@pytest.mark.parametrize("ending", ["csv", "json", "xlsx", "parquet"])
def test_a_table_on_a_full_disk(refused, tmp_path, ending):
    (tmp_path / f"full.{ending}").symlink_to("/dev/full")
    (line,) = refused(f"{COIN} --output full.{ending}").splitlines()
    assert f"full.{ending} cannot be written: No space left" in line
