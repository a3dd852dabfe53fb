"""The manual names every code, and its links lead somewhere."""

import ast
import re

import pytest

from tests.support.shared import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TAKES_A_CODE = re.compile(r"Error$|^Notice$|^problem$|^ProblemDetails\.of$")


def codes_in_the_source():
    for source in (ROOT / "service").rglob("*.py"):
        for call in ast.walk(ast.parse(source.read_text())):
            if isinstance(call, ast.Call) and TAKES_A_CODE.search(ast.unparse(call.func)):
                texts = (each.value for each in call.args[:2] if isinstance(each, ast.Constant))
                yield from (text for text in texts if re.fullmatch(r"[a-z][a-z0-9_]+", str(text)))


def test_every_error_and_warning_code_is_listed():
    listing = "".join((ROOT / "docs" / f"{name}.md").read_text() for name in ("errors", "datasets", "limits", "access"))
    codes = set(codes_in_the_source())
    assert len(codes) > 100
    assert not {code for code in codes if f"`{code}`" not in listing}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_page_and_its_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
