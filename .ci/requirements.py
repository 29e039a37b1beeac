"""Print what residlens needs, with the extras that are named: python .ci/requirements.py [extra ...]

It is for environments that we build from nothing. On Linux they get xgboost-cpu, which has no GPU libraries.
pyproject.toml cannot ask for it, since it would overwrite the files of a user's own xgboost.
"""

import re
import sys
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


def of_extras(extras: Iterable[str]) -> Iterator[str]:
    for extra in extras:
        for requirement in PROJECT["optional-dependencies"][extra]:
            ours = re.fullmatch(r"residlens\[(.*)\]", requirement)
            yield from of_extras(ours[1].split(",")) if ours else [requirement]


for line in [*PROJECT["dependencies"], *of_extras(sys.argv[1:])]:
    print(re.sub(r"^xgboost\b", "xgboost-cpu", line) if sys.platform == "linux" else line)
