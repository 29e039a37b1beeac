"""``residlens demo``."""

from pathlib import Path

from residlens.cli import options
from residlens.cli.outputs import check_folder, write_folder


def command(seed: options.Seed = 0, output: options.Folder = Path("residlens-demo")) -> None:
    """Diagnose a generated stream, locate its model's fault, mend it, and compare."""
    from residlens import demo
    from residlens.comparison.compare import compare
    from residlens.diagnosis.diagnose import diagnose
    from residlens.location.locate import locate

    for folder in (output, output / "location", output / "comparison"):
        check_folder(folder, [])
    print(f"{demo.GENERATED}\n\n1. When is the model wrong?\n")
    table = demo.case_study(seed)
    diagnosis = diagnose(table, seed=seed)
    write_folder(output, diagnosis, {"run.csv": table, "rows.csv": diagnosis.table()})

    print("\n2. Which part of the model is it?\n")
    location = locate(demo.model, table, diagnosis=diagnosis, seed=seed)
    write_folder(output / "location", location, {"rows.csv": location.rows})

    print("\n3. Open the shade in the afternoon, and use the canopy's own temperature. Did that help?\n")
    mended = demo.mend(table)
    comparison = compare(mended, periods=demo.PERIODS, diagnosis=diagnosis, seed=seed)
    write_folder(output / "comparison", comparison, {"mended.csv": mended, "rows.csv": comparison.rows})
