"""What pidsl writes, prints or changes in its process must do no harm."""

import io
import sys
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import pidsl
from pidsl.api.threads import one_blas_thread
from pidsl.cli import main

SAVED = Path(__file__).parent / "present/saved/discover-1.json"
MODEL = "param a, b [m]\n"


@pytest.mark.parametrize("content", ["a,b\n1,2\n", '{"a": [1, 2]}', "% a b\n1 2\n", "\\N,1\n"])
def test_an_output_replaces_only_its_own_kind(tmp_path, capsys, content):
    [result], path = pidsl.load_results(SAVED), tmp_path / "out"
    (tmp_path / "m.pi").write_text(MODEL)
    path.write_text(content)
    with pytest.raises(pidsl.PidslError, match="not replaced"):
        result.save(path)
    for command, option in (("groups", "--latex"), ("run", "--report")):
        assert main([command, str(tmp_path / "m.pi"), option, str(path)]) == 2
        assert "not replaced" in capsys.readouterr().err
    assert path.read_text() == content


def test_an_output_replaces_an_earlier_one(tmp_path):
    [result] = pidsl.load_results(SAVED)
    result.save(tmp_path / "out"), result.save(tmp_path / "out")
    (tmp_path / "m.pi").write_text(MODEL)
    words = ["groups", str(tmp_path / "m.pi"), "--latex", str(tmp_path / "tex")]
    assert [main(words + more) for more in ([], ["--fragment"], [])] == [0, 0, 0]


def test_print_suits_the_console(monkeypatch):
    [result] = pidsl.load_results(SAVED)
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    print(result, [result], flush=True)
    assert b"dt(" in console.buffer.getvalue()


@pytest.mark.parametrize("header", ["a,\x1b[2Jb", "a [\x1b]0;m\x07],b", "a,b,\x9b2J"])
def test_escape_codes_are_spelt_out(tmp_path, monkeypatch, capsys, header):
    monkeypatch.chdir(tmp_path)
    Path("\x1bc.csv").write_text(f"{header}\n1,2\n", encoding="utf-8")
    Path("m.pi").write_text(MODEL + 'data "*.csv"\ncollapse b')
    main(["check", "m.pi"])
    shown = "".join(capsys.readouterr())
    assert "\\x1b" in shown and not {*shown} & {*"\x1b\x07\x9b"}


def test_runs_that_overlap_give_the_threads_back():
    threads = lambda: [
        pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"
    ]
    with threadpool_limits(2, "blas"):
        before, first, second = threads(), one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert 1 in threads()
        second.__exit__(None, None, None)
        assert threads() == before
