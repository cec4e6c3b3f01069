"""The peak memory of a fit from JSON, as a multiple of the file's size, for each layout.

Run `python benchmarks/json_memory.py`. Each command runs in a process of its own, and the whole
process counts, with Python and its libraries. Beside it is what the file adds to the same command
on ten rows. The exit status is 1 if a whole process passes the limit, or a count is wrong.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from _common import options

LIMIT = 4
#: The emoji would make Python take four bytes for each character of a text that held it.
COLUMNS = {
    "id": lambda i: f'"p{i // 1000}"',
    "correct": lambda i: "true" if i % 4 else "false",
    "rt": lambda i: f"{300 + i * 7919 % 90001 / 100:.2f}",
    "stimulus": lambda i: f'"faces/{i % 500}.png"' if i else '"😀"',
}


def joined(opening, items, closing):
    yield opening
    for i, item in enumerate(items):
        yield "," * bool(i)
        yield from [item] if isinstance(item, str) else item
    yield closing


def rows(numbers):
    return ("{" + ",".join(f'"{k}":{f(i)}' for k, f in COLUMNS.items()) + "}" for i in numbers)


def lines_of_trials(n):
    for start in range(0, n, 1000):
        yield from joined('{"age":20,"trials":[', rows(range(start, min(n, start + 1000))), "]}\n")


def columns(n, brackets, cell):
    def column(name):
        cells = (cell(i, COLUMNS[name](i)) for i in range(n))
        return joined(f'"{name}":{brackets[0]}', cells, brackets[1])

    return joined("{", map(column, COLUMNS), "}")


#: Each layout's text in pieces, and about how many bytes it takes for a row.
LAYOUTS = {
    "A list of rows": (lambda n: joined("[", rows(range(n)), "]"), 68),
    "A row on each line": (lambda n: (f"{row}\n" for row in rows(range(n))), 68),
    "An object around the rows": (lambda n: joined('{"trials":[', rows(range(n)), "]}"), 68),
    "A participant on each line": (lines_of_trials, 68),
    "An object of columns": (lambda n: columns(n, "[]", lambda i, text: text), 35),
    "pandas' default": (lambda n: columns(n, "{}", lambda i, text: f'"{i}":{text}'), 72),
}


def measure(path, layout, n):
    """The file's size and the peak resident memory in MB, and the CPU seconds."""
    with path.open("w", encoding="utf-8") as file:
        file.writelines(layout(n))
    flags = ["--outcome", "correct", "--by", "id", "--where", "rt>0", "--format", "json"]
    command = [sys.executable, "-m", "pseudocount", "fit", "proportion", path, *flags]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status or sum(group["n"] for group in json.loads(printed)) != n:
        raise SystemExit("The command failed, or did not count every row.")
    unit = 1 if sys.platform == "darwin" else 1024
    return path.stat().st_size / 1e6, usage.ru_maxrss * unit / 1e6, usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    given, worst = options(__doc__, runs=1, megabytes=100), 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trials.json")
        for name, (layout, row_bytes) in LAYOUTS.items():
            start = measure(path, layout, 10)[1]
            n = given.megabytes * 10**6 // row_bytes
            size, peak, seconds = max(measure(path, layout, n) for _ in range(given.runs))
            print(
                f"{name}, {size:.0f} MB: {peak:.0f} MB, {peak / size:.1f} times (limit {LIMIT}), "
                f"of which the file adds {(peak - start) / size:.1f}; {seconds:.0f} s",
                flush=True,
            )
            worst = max(worst, peak / size)
    sys.exit(int(worst > LIMIT))
