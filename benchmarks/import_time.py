"""What a new process pays before its first result, against `import scipy.special`.

Run `python benchmarks/import_time.py`. `import pseudocount` alone loads almost nothing, because
names are imported on first use. So the target is for reaching a model, and the later steps are
shown too. Each job runs in a new process, and its clock starts once Python itself has started.
The exit status is 1 if the target is missed.
"""

import compileall
import subprocess
import sys

import numpy as np
from _common import options

import pseudocount

TARGET = 1.3
MODEL = "from pseudocount.models import Proportion"
JOBS = {
    "import scipy.special": "import scipy.special",
    "reach Proportion": MODEL,
    "a first fit": f"{MODEL}; Proportion().fit(7, trials=10)",
    "a first fit and its summary": f"{MODEL}; Proportion().fit(7, trials=10).summary()",
}
TIMED = """
import time
wall, cpu = time.perf_counter(), time.process_time()
{}
print(time.perf_counter() - wall, time.process_time() - cpu)
"""


def seconds(job):
    """Wall time and CPU time."""
    printed = subprocess.check_output([sys.executable, "-c", TIMED.format(job)])
    return [float(word) for word in printed.split()]


if __name__ == "__main__":
    runs = options(__doc__, runs=15).runs
    # An installed package has its bytecode, as SciPy does; an editable one may not.
    compileall.compile_dir(pseudocount.__path__[0], quiet=1)
    medians = np.median([[seconds(job) for job in JOBS.values()] for _ in range(runs)], axis=0)
    ratios = dict(zip(JOBS, medians / medians[0], strict=True))
    print(f"{'':28}{'wall s':>8}{'ratio':>7}{'CPU s':>8}{'ratio':>7}")
    for (name, ratio), (wall, cpu) in zip(ratios.items(), medians, strict=True):
        print(f"{name:28}{wall:8.3f}{ratio[0]:7.2f}{cpu:8.3f}{ratio[1]:7.2f}")
    print(f"The target for reaching Proportion is a ratio of at most {TARGET} in wall time.")
    sys.exit(int(ratios["reach Proportion"][0] > TARGET))
