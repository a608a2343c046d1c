"""The examples in the documentation work, and its links lead somewhere."""

import re
from importlib.util import find_spec
from pathlib import Path

import pytest

import pidsl

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")]
each_page = pytest.mark.parametrize("page", sorted(PAGES), ids=lambda p: str(p.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@each_page
def test_examples(page, tmp_path, monkeypatch):
    """In a folder that looks like the repository's root, so that what they save is thrown away."""
    for folder in ("examples", "docs"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    for text in blocks(page, "pi"):
        assert pidsl.parse(text).record.quantities
    namespace = {}
    for code in blocks(page, "python"):
        if "torch" not in code or find_spec("torch"):
            exec(compile(code, str(page), "exec"), namespace)


@each_page
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_shows_what_its_example_prints():
    path = re.search(r'"(examples/.*\.pi)"', (ROOT / "scripts/start.py").read_text("utf-8"))[1]
    [model], [answer] = (blocks(ROOT / "README.md", language) for language in ("pi", "text"))
    assert model in (ROOT / path).read_text("utf-8")
    assert answer.strip() in str(pidsl.load(ROOT / path).run()[0])
