"""What a verb leaves in its output folder.

The folder keeps a list of the files that were written there, each with a digest. The next command that reports there
removes those that it does not write again. A file that is not on the list, or has been edited, is never removed.
"""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from residlens.errors import ResidlensError, listing
from residlens.storage.atomic import listing_written, refuse_overwriting, replacing, replacing_all

if TYPE_CHECKING:
    import pandas as pd

    from residlens.result import Result

_ALWAYS = ("report.html", "summary.json", "result.rlens")
_LIST = ".residlens-outputs.json"
_CHECKPOINT_PARTS = "runs-[0-9]*-[0-9]*.rlens"
# What the commands wrote at times, before folders had a list.
_UNLISTED = (
    *("diagnosis.html", "explanation.html", "ways.html", "runs.rlens"),
    *("rows.csv", "runs.csv", "held_out.csv", "curves.csv", "predictions.csv"),
)

_inputs: dict[Path, set[Path]] = {}  # of the command under way, by output folder


def check_folder(folder: Path, inputs: Iterable[Path], tables: Iterable[str] = ("rows.csv",)) -> None:
    """Refuse, before the work starts, a folder that cannot be written or whose outputs would replace an input."""
    existing = next(place for place in (folder, *folder.parents) if os.access(place, os.F_OK))
    if not existing.is_dir():
        raise ResidlensError(f"The output {str(existing)!r} is a file. Give -o a folder.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise ResidlensError(f"You may not write in {str(existing)!r}. Give -o another folder.")
    inputs = list(inputs)
    refuse_overwriting(inputs, [folder / name for name in (*_ALWAYS, *tables)])
    _inputs[folder.expanduser().resolve()] = {Path(path).expanduser().resolve() for path in inputs}


@contextmanager
def clearing_earlier_outputs() -> Iterator[None]:
    """Around a command: once it ends, bring each folder that it checked up to date."""
    _inputs.clear()
    with listing_written() as written:
        try:
            yield
        finally:
            ours = {path for path in written if path.parent in _inputs and not path.match(_CHECKPOINT_PARTS)}
            for folder, inputs in _inputs.items():
                if new := {path for path in ours if path.is_relative_to(folder) and path.is_file()}:
                    _update(folder, new, inputs)


def _update(folder: Path, new: set[Path], inputs: set[Path]) -> None:
    listed = _listed(folder)
    kept = {path: digest for path, digest in listed.items() if path not in new and _digest(path) == digest}
    if folder / _ALWAYS[0] in new:  # A command that failed before its report leaves the earlier results whole.
        spared = [path for path in kept if any(map(path.is_relative_to, inputs))]
        for path in kept.keys() - spared:
            with suppress(OSError):
                path.unlink()
                del kept[path]
                if path.parent != folder:
                    (path.parent / _LIST).unlink(missing_ok=True)
                    path.parent.rmdir()
        earlier = {*listed, *(() if listed else (folder / name for name in _UNLISTED))} - new - inputs
        if left := sorted(path.relative_to(folder) for path in earlier if path.exists()):
            print(f"Not from this run, and left in {str(folder)!r}: {listing(left)}.", file=sys.stderr)
    digests = kept | {path: _digest(path) for path in new}
    with replacing(folder / _LIST) as scratch:
        scratch.write_text(json.dumps({path.relative_to(folder).as_posix(): digests[path] for path in sorted(digests)}))


def _listed(folder: Path) -> dict[Path, str]:
    try:
        listed = {folder / name: str(digest) for name, digest in json.loads((folder / _LIST).read_bytes()).items()}
    except (OSError, ValueError, AttributeError):
        return {}
    return {path: digest for path, digest in listed.items() if path.is_relative_to(folder) and path == path.resolve()}


def _digest(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def write_folder(folder: Path, result: "Result", tables: Mapping[str, "pd.DataFrame"]) -> None:
    """Write the report, the summary, the saved result and ``tables`` together, and print the findings."""
    from residlens.storage.export import write_csv, write_json

    with replacing_all(folder / name for name in (*_ALWAYS, *tables)) as (report, summary, saved, *files):
        result.report(report)
        write_json(result.summary(), summary)
        result.save(saved)
        for table, file in zip(tables.values(), files, strict=True):
            write_csv(table, file)
    print(result)
    print(f"\nReport: {folder / 'report.html'}")


def print_outcomes(outcomes: "pd.Series", path: Path) -> None:
    """Say how many reaches were predicted, and why the others were not."""
    print(f"Predicted {outcomes['predicted']:,} of {outcomes.sum():,} reaches: {path}")
    for reason, reaches in outcomes.drop("predicted").items():
        print(f"  {reaches:,} not predicted: {reason}")
    for note in outcomes.attrs["notes"]:
        print(f"  {note}")
