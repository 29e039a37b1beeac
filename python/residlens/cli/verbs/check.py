"""``residlens check``: show what was understood, and run nothing."""

from residlens.cli.inputs import Files, read_files
from residlens.cli.options import Drivers, Observed, Simulated, Site, Time, names


def command(
    files: Files,
    observed: Observed = None,
    simulated: Simulated = None,
    time: Time = None,
    site: Site = None,
    drivers: Drivers = None,
) -> None:
    """Show how the files are read and joined, their overlap and their gaps. Nothing is fitted or written."""
    from residlens.table.contract import optional_column, prepare
    from residlens.table.overview import columns_overview, run_overview

    table = read_files(files, observed=observed, time=time, site=site)
    print(*table.attrs["notes"], *columns_overview(table), sep="\n", flush=True)
    if "time" not in table.columns:
        print("No times were found. If there are any, name their column with --time.")
        return
    found = {
        role: optional_column(table, name, role) for role, name in (("observed", observed), ("simulated", simulated))
    }
    needs = [
        role for role, name in found.items() if name and (role == "observed" or simulated or name != found["observed"])
    ]
    chosen = names(drivers, list(table.columns))
    run = prepare(table, observed=observed, simulated=simulated, time=time, site=site, drivers=chosen, needs=needs)
    print(*(note for note in run.notes if note not in table.attrs["notes"]), *run_overview(run), sep="\n")
