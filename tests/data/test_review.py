"""What `init` drafts must load, and `dropped` must name the very lines that are lost."""

import meshio
import numpy as np
import pandas as pd
import pytest

import pidsl
from pidsl.api.starter import init
from pidsl.cli import main
from pidsl.data.describe import measured_names
from pidsl.data.load import load_runs

pytestmark = pytest.mark.usefixtures("here")
T = np.arange(50.0)
X, Y = (a.ravel() for a in np.meshgrid(np.arange(4.0), np.arange(3.0)))


def drafted(data):
    model = pidsl.load(init(data)).record
    names = [name for name in measured_names(model) if name not in model.axes]
    return model, load_runs(model, names, scattered=True).runs


def test_a_series_with_runs():
    when = pd.Timestamp("2024-01-13") + pd.to_timedelta(T, "min")
    columns = {"When": when.strftime("%d/%m/%Y %H:%M"), "level [cm]": np.exp(-T / 20)}
    tables = [
        pd.DataFrame(columns | {"tank": tank, "A [m2]": area}) for tank, area in zip("ab", (1, 2))
    ]
    pd.concat(tables).to_csv("f.csv", index=False)
    model, runs = drafted("f.csv")
    assert "\ndiscover dt(level)" in model.text
    assert [(run.key, run.params) for run in runs] == [("a", {"A": 1}), ("b", {"A": 2})]
    assert (runs[0].coordinates[0] == 60 * T).all()


def test_a_series_with_no_header():
    np.savetxt("f.txt", np.c_[T, np.sin(T)])
    model, [run] = drafted("f.txt")
    assert "columns (t, c2)" in model.text and (run.fields["c2"] == np.sin(T)).all()


@pytest.mark.parametrize("kind", ["csv", "txt", "npz", "vtu"])
def test_a_folder_of_frames(here, kind):
    (here / "piv").mkdir(), (here / "piv/notes.md").write_text("May")
    for frame in (9, 10, 11):
        path, u = f"piv/B{frame}.{kind}", 1 + X + frame
        if kind == "npz":
            np.savez(path, x=X[:4], y=Y[::4], u=u.reshape(3, 4), v=u.reshape(3, 4))
        elif kind == "vtu":
            meshio.Mesh(np.c_[X, Y, 0 * X], [("line", [[0, 1]])], {"U": np.c_[u, u, 0 * u]}).write(
                path
            )
        else:
            pd.DataFrame({"x": X, "y": Y, "u": u, "v": u}).to_csv(
                path, index=False, header=kind == "csv"
            )
    model, [run] = drafted("piv")
    assert (
        f'"piv/B*.{kind}"' in model.text and model.axes == ("x", "y", "t") and len(run.fields) == 2
    )
    assert all(field[0, 0].tolist() == [10, 11, 12] for field in run.fields.values())


def test_every_dropped_row_is_listed(here, capsys):
    rows = [
        "id,a,b,note",
        "p,1,2,",
        "q,,3,",
        "#r,4,5,x",
        "s,50,6,",
        "t,2,-999,",
        "u,3,7,",
        "Total,56,18,",
    ]
    (here / "f.csv").write_text("\n".join(rows))
    (here / "m.pi").write_text('param a, b [m]\ndata "f.csv" where id != "s"\ncollapse b')
    found = {row.line: row.reason for row in pidsl.load("m.pi").dropped()}
    assert found == {
        3: "a gap or a marker in a",
        4: "commented out",
        5: 'fails id != "s"',
        6: "a gap or a marker in b",
        8: "a summary",
    }
    assert main(["check", "m.pi", "--dropped"]) == 0 and "a summary" in capsys.readouterr().out


def test_zeros_that_are_dropped_are_listed():
    data = pd.DataFrame({"t": T, "c": np.where(T == 20, 0, 5 + T / 10)})
    [row] = pidsl.parse("time t [s]\nfield c [1]\ndiscover dt(c)").dropped(data)
    assert row.line == 21 and "zero" in row.reason


def test_a_series_may_start_from_zero():
    data = pd.DataFrame({"t": T, "c": np.where(T == 0, 0, 5 + T / 10)})
    assert not pidsl.parse("time t [s]\nfield c [1]\ndiscover dt(c)").dropped(data)
