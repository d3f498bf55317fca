import subprocess
import sys

from alp_bench.speed.processes import PEAK_MEGABYTES


def test_peak_memory_leaves_out_the_process_that_measures_it():
    ballast = b"x" * (300 * 2**20)
    program = PEAK_MEGABYTES + "len(b'x' * (100 * 2**20)); print(peak_megabytes())"
    assert 100 <= int(subprocess.check_output([sys.executable, "-c", program])) < 150
    del ballast
