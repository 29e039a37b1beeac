"""The docs' examples run, and their links lead somewhere."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.r] * (page.name == "r.md"))
        for page in PAGES
        if examples(page)
    ],
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for code in examples(page):
        exec(compile(code, page.name, "exec"), names)


def test_links_lead_to_files():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert links and not [(page.name, link) for page, link in links if not (page.parent / link).exists()]


def test_the_reference_is_current():
    made = runpy.run_path(str(ROOT / "docs/make_reference.py"))
    assert made["reference"]() == made["PAGE"].read_text(encoding="utf-8"), "Run: python docs/make_reference.py"
