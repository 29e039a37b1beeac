"""A fitted model that a command line names by its file."""

from pathlib import Path
from typing import Any

from residlens.errors import ResidlensError
from residlens.storage.archive import load


def read_model(path: Path) -> Any:
    """R's ``.rds``, XGBoost's ``.json`` or ``.ubj``, or our own saved file. Pickles are never opened."""
    if path.suffix.lower() == ".rds":
        from residlens import r

        return r.read_model(path)
    if path.suffix.lower() not in (".json", ".ubj"):
        return load(path)
    import xgboost

    try:
        return xgboost.Booster(model_file=path)
    except xgboost.core.XGBoostError:
        raise ResidlensError(
            f"{str(path)!r} is missing, or is no XGBoost model. Write one with save_model()."
        ) from None
