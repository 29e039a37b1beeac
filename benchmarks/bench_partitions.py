"""Many sites, in memory and from a folder of Parquet, on generated flows of 30 daily years at each.

python benchmarks/bench_partitions.py               # each case at a small size
python benchmarks/bench_partitions.py memory 671    # in memory, against a tenth of the sites
python benchmarks/bench_partitions.py folder 4564   # fifty million rows, on two workers capped at 2 GiB each
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from national import THIRTY_YEARS, catchment, national_table, write_by_site
from timing import in_new_process

GIB = 2**30 if sys.platform == "darwin" else 2**20  # in the units of ru_maxrss


def diagnosed(table: object, **options: object) -> None:
    """Print the time, and how many of the planted symptoms come first at their sites."""
    import residlens as rl

    start, cpu = time.perf_counter(), time.process_time()
    result = rl.diagnose(table, drivers=["rain", "air_temp", "pet"], **options)
    first = result.sites["symptom"].to_numpy()
    found = {"seconds": time.perf_counter() - start, "cpu": time.process_time() - cpu, "rows": result.row_count}
    planted = [*(first[3::10] == "timing"), *(first[7::10] == "scale")]
    leading = result.importance.drop(result.mending.columns).index[0]
    print(json.dumps(found | {"right": f"{sum(planted)} of {len(planted)}", "driver": leading}))


def diagnosed_in_memory(sites: int) -> None:
    """With the table's making, which counts towards the memory but not the time."""
    diagnosed(national_table(sites))


def in_memory(sites: int) -> None:
    """Each size in a process of its own, which also holds the table."""
    found = []
    for count in (sites // 10, sites):
        printed, gib = in_new_process(f"from bench_partitions import *; diagnosed_in_memory({count})")
        found.append(one := json.loads(printed))
        print(
            f"{count:,} sites in memory, {one['rows']:,} rows: {one['seconds']:.0f} s ({one['cpu']:.0f} s of CPU), "
            f"{gib:.2f} GiB (goal 4); {one['right']} planted symptoms first, then {one['driver']}",
            flush=True,
        )
    print(f"Ten times the sites take {found[1]['seconds'] / found[0]['seconds']:.1f}x the time (goal 12x)")


def from_a_folder(sites: int) -> None:
    """The scheduler is in this process. The client and each worker have their own, and every row is written."""
    import pyarrow.dataset
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "silence_logs": 50}
    with (
        tempfile.TemporaryDirectory() as scratch,
        LocalCluster(n_workers=0, scheduler_kwargs={"dashboard": False}, **local) as cluster,
        Client(cluster) as client,
    ):
        folder, rows = write_by_site(map(catchment, range(sites)), Path(scratch, "sites")), Path(scratch, "rows")
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "dask", "worker", address, "--host", "127.0.0.1", "--nthreads", "1"]
        command += ["--memory-limit", "2GiB", "--no-dashboard"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            before = client.run(os.getpid)
            call = f"diagnosed({str(folder)!r}, output={str(rows)!r}, scheduler={address!r})"
            printed, gib = in_new_process(f"from bench_partitions import *; {call}")
            used = client.run(lambda: tuple(resource.getrusage(resource.RUSAGE_SELF)[:3])).values()
            if client.run(os.getpid) != before:
                raise SystemExit("A worker was restarted, so it passed its cap")
        finally:
            for worker in workers:
                worker.terminate()
                worker.wait()
        one, written = json.loads(printed), pyarrow.dataset.dataset(rows).count_rows()
    if written != sites * THIRTY_YEARS:
        raise SystemExit(f"{written:,} rows were written")
    print(
        f"{sites:,} sites from Parquet, {written:,} rows: {one['seconds']:.0f} s "
        f"({one['cpu'] + sum(user + system for user, system, _ in used):.0f} s of CPU); the client {gib:.2f} GiB and "
        f"a worker {max(most for *_, most in used) / GIB:.2f} GiB (goal 2 each); "
        f"{one['right']} planted symptoms first, then {one['driver']}"
    )


if __name__ == "__main__":
    cases = {"memory": in_memory, "folder": from_a_folder}
    for case, size in [sys.argv[1:]] if sys.argv[1:] else (("memory", 40), ("folder", 110)):
        cases[case](int(size))
