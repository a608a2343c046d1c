"""Each bad model in `mistakes` has its messages beside it. Delete a .txt file to renew it."""

from pathlib import Path

import pytest

import pidsl

FOLDER = Path(__file__).parent / "mistakes"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.pi")), ids=lambda path: path.stem)
def test_the_messages_of_a_bad_model(path, monkeypatch):
    monkeypatch.chdir(FOLDER)
    with pytest.raises(pidsl.PidslError) as error:
        pidsl.load(path.name)
    text, snapshot = "".join(f"{p}\n" for p in error.value.problems), path.with_suffix(".txt")
    if not snapshot.exists():
        snapshot.write_text(text, encoding="utf-8")
        pytest.fail(f"wrote {snapshot.name}: read it, then run again")
    assert text == snapshot.read_text(encoding="utf-8")
