"""The saved file: a zip of one JSON manifest and plain ``.npy`` arrays. It holds no code and no pickle."""

import io
import json
import os
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

import residlens
from residlens.errors import ResidlensError
from residlens.storage.atomic import PathLike, replacing
from residlens.storage.codec import decode, encode
from residlens.storage.schema import FORMAT_VERSION, migrated, put_together
from residlens.storage.schema.kind import Entry


def save(value: Any, path: PathLike) -> Path:
    """Write ``value`` to ``path``, atomically."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        write(value, file)
    return Path(path)


def write(value: Any, file: IO[bytes]) -> None:
    """Write ``value`` to an open binary file."""
    with zipfile.ZipFile(file, "w") as archive:

        def put(array: np.ndarray) -> str:
            name = f"arrays/{len(archive.filelist)}.npy"
            with archive.open(name, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
            return name

        header = {"format": "residlens", "version": FORMAT_VERSION, "written_by": residlens.__version__}
        manifest = json.dumps(header | {"content": encode(value, put)}, allow_nan=False)
        archive.writestr(zipfile.ZipInfo("manifest.json"), manifest, zipfile.ZIP_DEFLATED)


def load(path: PathLike) -> Any:
    """Open a result that was written with ``.save``, from Python, R or the command line."""
    if not isinstance(path, str | os.PathLike):
        raise ResidlensError(f"Expected the path of a saved result, not {type(path).__name__}.")
    try:
        with Path(path).expanduser().open("rb") as file:
            return read(file, repr(str(path)))
    except OSError as error:
        raise ResidlensError(f"Cannot open {str(path)!r}: {error.strerror or error}. Check the path.") from None


def read(file: IO[bytes], name: str = "The saved result") -> Any:
    """Read a result from an open binary file. ``name`` stands for it in messages."""
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = json.loads(archive.read("manifest.json"))
            if manifest["format"] != "residlens":
                raise ValueError("another program's format")
            version, origin = manifest["version"], f"residlens {manifest['written_by']} in format {manifest['version']}"
            if version > FORMAT_VERSION:
                raise ResidlensError(
                    f"{name} was saved by {origin}, but this is {residlens.__version__}, which reads up to format "
                    f"{FORMAT_VERSION}. Upgrade residlens."
                )

            def get(member: str) -> np.ndarray:
                # Reading the member to its end is what checks its checksum.
                return np.lib.format.read_array(io.BytesIO(archive.read(member)), allow_pickle=False)

            content = decode(manifest["content"], get)
            if not isinstance(content, Entry):
                raise ValueError("it holds no result")
    except ResidlensError:
        raise
    except Exception as error:  # Damage can surface as almost any error of zipfile, json, numpy or pandas.
        raise ResidlensError(
            f"{name} is damaged, or is not a file saved by residlens ({error}). Restore it, or save it again."
        ) from None
    try:
        return put_together(migrated(content, version))
    except Exception as error:
        raise ResidlensError(
            f"{name} was saved by {origin} and its checksums hold, but this release could not open it ({error}). "
            "Keep the file, open it with the release that saved it, and report this."
        ) from error
