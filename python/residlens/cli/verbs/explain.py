"""``residlens explain``."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from residlens.cli import options
from residlens.cli.inputs import Files, read_files
from residlens.cli.outputs import check_folder, write_folder


def command(
    model: Annotated[
        Path,
        Argument(help="XGBoost's .json or .ubj, LightGBM's .txt, CatBoost's .cbm, R's .rds, or a model that we saved."),
    ],
    files: Files,
    output: options.Folder = options.DEFAULT_FOLDER,
    seed: options.Seed = 0,
) -> None:
    """Share out a fitted model's predictions among its variables."""
    check_folder(output, [model, *files])

    from residlens.cli.models import read_model
    from residlens.explain import explain

    fitted, table = read_model(model), read_files(files, time=False if len(files) == 1 else None)
    result = explain(fitted, table, seed=seed)
    added = result.table()
    rows = table.rename(columns={name: f"{name}_given" for name in added}).join(added)
    write_folder(output, result, {"rows.csv": rows})
