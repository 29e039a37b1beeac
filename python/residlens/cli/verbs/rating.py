"""``residlens rating``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from residlens.cli import options
from residlens.cli.inputs import read_files
from residlens.cli.outputs import check_folder, write_folder

_OR_COLUMN = "  [default: the column of this name]"


def command(
    file: Annotated[Path, Argument(metavar="FILE", help="Gaugings, or recorded rating curves.")],
    output: options.Folder = options.DEFAULT_FOLDER,
    id: options.Id = None,
    stage: Annotated[str | None, Option(metavar="COLUMN", help="The stage.  [default: stage]")] = None,
    flow: Annotated[str, Option(metavar="COLUMN", help="The recorded flow.")] = "flow",
    units: Annotated[
        str, Option(metavar="si|us", help="us: stage and flow are in feet. All else is in metres.")
    ] = "si",
    n: Annotated[str | None, Option(metavar="NUMBER|COLUMN", help="The n to score.  [default: fit it]")] = None,
    slope: Annotated[float | None, Option(help="The channel's slope." + _OR_COLUMN)] = None,
    width: Annotated[float | None, Option(help="The width of its bed." + _OR_COLUMN)] = None,
    side_slope: Annotated[float | None, Option(help="Its banks' run for each unit of rise.  [default: 0]")] = None,
    datum: Annotated[float | None, Option(help="The stage of zero flow.  [default: 0]")] = None,
    lengthkm: Annotated[float | None, Option(help="The reach's length, for the flat tub." + _OR_COLUMN)] = None,
    bank: Annotated[float | None, Option(help="Leave out points that are deeper than this.")] = None,
    hydraulics: Annotated[Path | None, Option(metavar="FILE", help="The channel's shape by stage.")] = None,
    constant: options.Constant = None,
) -> None:
    """Fit Manning's n to gaugings, or score an n against rating curves."""
    check_folder(output, filter(None, [file, hydraulics]), ("rows.csv", "reaches.csv"))
    table = read_files([file], time=False)

    from residlens.models.rating import fit_roughness, score_curves

    given: dict[str, Any] = {"id": id, "stage": stage, "flow": flow, "units": units, "bank": bank, "constant": constant}
    given |= {"slope": slope, "width": width, "side_slope": side_slope, "datum": datum, "lengthkm": lengthkm}
    given["hydraulics"] = hydraulics and read_files([hydraulics], time=False)
    result = fit_roughness(table, **given) if n is None else score_curves(table, _number_or_name(n), **given)
    write_folder(output, result, {"rows.csv": result.points, "reaches.csv": result.reaches})


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
