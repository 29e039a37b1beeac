import inspect
from operator import attrgetter
from pathlib import Path

import pytest

import residlens as rl

PAGES = {
    name: name
    for name in ("diagnose", "compare", "correct", "regionalise", "locate", "explain", "cluster", "read_table")
}
PAGES |= {"join": "join", "glue.run": "glue_run", "glue.from_tables": "glue_run", "glue.read_runs": "glue_run"}


@pytest.mark.parametrize(("name", "page"), PAGES.items())
def test_the_help_in_r_names_every_option_of_the_engine(name, page):
    text = (Path(__file__).parents[3] / "man" / f"{page}.Rd").read_text(encoding="utf-8")
    parameters = inspect.signature(attrgetter(name)(rl)).parameters.values()
    assert [one.name for one in parameters if one.kind is one.KEYWORD_ONLY and f"{{{one.name}}}" not in text] == []
