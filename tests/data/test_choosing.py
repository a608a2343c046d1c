"""`where`, `by`, `along` and `missing` must choose what pandas or xarray would."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import pidsl
from pidsl.data.load import load_runs, load_table
from pidsl.language.build import build_model
from pidsl.model.errors import PidslError

ROWS = "param D [mm]\nparam U [m/s]\nconst nu = 1e-3 [m^2/s]\nlet Re = U*D/nu\n"
LINE = "space x [m]\ntime t [s]\nfield u [1]\n"
SERIES = "time t [s]\nfield c [1]\n"
X, T = np.linspace(0, 0.6, 7), np.arange(12.0)
U = 1 + X[:, None] + 10 * T

pytestmark = pytest.mark.usefixtures("here")


def runs(text, data=None, names="u", **how):
    return load_runs(build_model(text), names, data, **how)


def measurements():
    rng = np.random.default_rng(0)
    columns = {"D": rng.integers(1, 9, 60), "U": rng.random(60), "flow rate": rng.random(60)}
    return pd.DataFrame(columns | {"rig": rng.choice(["A", "B", "7"], 60)})


@pytest.mark.parametrize(
    "clause, query",
    [
        ('rig = "A"', "rig == 'A'"),
        ("rig != 7", "rig != '7'"),
        ("3 <= D < 7", "3 <= D < 7"),
        ("D = 3", "D == 3"),
        ('D > 6 or rig = "B" and U < 0.5', "D > 6 or (rig == 'B' and U < 0.5)"),
        ('(D > 6 or rig = "B") and U < 0.5', "(D > 6 or rig == 'B') and U < 0.5"),
        ('0.5 > "flow rate"', "`flow rate` < 0.5"),
        ("Re > 2", "U * D > 2"),
    ],
)
def test_rows_are_those_that_pandas_keeps(clause, query):
    table = measurements()
    table.assign(D=table.D / 10).rename(columns={"D": "D [cm]"}).to_csv("d.csv", index=False)
    model = build_model(f'{ROWS}data "d.csv" where {clause}')
    for data in (None, table):
        assert load_table(model, ["U"], data).columns["U"] == pytest.approx(table.query(query).U)
    assert len(load_table(model, ["U"], table, keep_gaps=True).columns["U"]) == 60


@pytest.mark.parametrize(
    "clause, words",
    [
        ('where rig = "a"', ["nothing in d.csv", "7, A, B"]),
        ("where D > 20", ["D is 1 to 8"]),
        ("where rig = A", ["no column A", "quotes"]),
        ("where rig > 3", ["d.csv, line 2", "not a number"]),
        ('where D > "A"', ["orders text"]),
        ("where 2*D > 3", ["let"]),
        ("where D > U", ["dimensions"]),
        ("along D", ["not an axis"]),
        ("with D = [kg]", ["does not convert"]),
    ],
)
def test_mistakes(clause, words):
    measurements().to_csv("d.csv", index=False)
    with pytest.raises(PidslError) as caught:
        load_table(build_model(f'{ROWS}data "d.csv" {clause}'), ["U"])
    assert all(word in str(caught.value) for word in words), caught.value


@pytest.mark.parametrize("clause", ['where state = "ok"', 'missing "ERR", 77'])
def test_what_is_left_out_may_hold_anything(clause):
    with open("d.csv", "w") as file:
        file.write("state,U [furlongs/blink]\nok,1\nbad,ERR\nbad,77.0\nok,2\n")
    model = build_model(f'{ROWS}data "d.csv" {clause} with U = [km/s]')
    assert load_table(model, ["U"]).columns["U"].tolist() == [1000, 2000]


def test_axes_are_cropped_and_levels_picked_in_any_container():
    stack = np.stack([-U, U])
    labelled = xr.Dataset({"u": (("level", "x", "t"), stack)}, {"level": [8, 5], "x": X, "t": T})
    plain = {"u": stack.T, "x": X, "t": T, "level": [8, 5]}
    line = 'data "f" where level = 5 and x <= 0.3 and 2 < t < 7'
    for data, more in [
        (labelled, ""),
        (labelled.chunk(t=4), ""),
        (labelled.to_dataframe(), ""),
        (plain, ""),
        ({k: v for k, v in plain.items() if k != "t"}, " with t = 0 step 1"),
    ]:
        [run] = runs(LINE + line + more, data).runs
        assert np.concatenate(run.coordinates) == pytest.approx(np.r_[X[:4], T[3:7]])
        assert (run.fields["u"] == U[:4, 3:7]).all()


def test_points_are_masked():
    good = np.random.default_rng(1).random(U.shape) > 0.1
    data = xr.Dataset({"u": (("x", "t"), U), "ok": (("t", "x"), good.T)}, {"x": X, "t": T})
    for source in (
        data,
        data.chunk(t=3),
        data.to_dataframe(),
        {n: data[n].values for n in data.variables},
    ):
        [run] = runs(LINE + 'data "f" where ok = 1', source).runs
        np.testing.assert_allclose(run.fields["u"], np.where(good, U, np.nan))


def wells():
    index = pd.MultiIndex.from_product([["red", "blue"], [2, 10], T], names=["dye", "well", "t"])
    table = index.to_frame(index=False)
    return table.assign(c=table.well + (table.dye == "red") + table.t / 100)


def test_runs_by_several_columns_keep_their_keys():
    text, starts = (
        SERIES + 'data "f" by dye, well',
        {"blue, 2": 2, "red, 2": 3, "blue, 10": 10, "red, 10": 11},
    )
    shuffled = wells().sample(frac=1, random_state=0)
    for data in (shuffled, wells().set_index(["dye", "well", "t"]).to_xarray()):
        assert {r.key: r.fields["c"][0] for r in runs(text, data, "c").runs} == starts
        table = load_table(build_model(text + " where t > 3"), ["c"], data)
        assert [starts[table.keys[run]] for run in table.run] == np.floor(
            table.columns["c"]
        ).tolist()


def test_where_on_a_log_chooses_whole_runs():
    for name, table in wells().query("well == 2").groupby("dye"):
        table.to_csv(f"run_{name}.csv")
    pd.DataFrame({"dye": ["red", "blue"], "k": [1, 2]}).to_csv("log.csv")
    lines = 'param k [1]\ndata "run_*.csv"\ndata "log.csv" by dye where k > 1'
    assert [(run.key, run.params) for run in runs(SERIES + lines, None, "ck").runs] == [
        ("blue", {"k": 2})
    ]


def test_short_runs_gaps_and_repeated_stamps_load():
    table = pd.DataFrame(
        {
            "id": [*"aaaaabccd"],
            "t": [0, 1, 1, 2, 3, 5, 0, 1, None],
            "c": [1, 2, 4, None, 5, 6, 7, 8, 9],
        }
    )
    found = {run.key: run for run in runs(SERIES + 'data "f" by id', table, "c").runs}
    assert np.array_equal(found["a"].fields["c"], [1, 3, np.nan, 5], equal_nan=True)
    assert {key: len(run.coordinates[0]) for key, run in found.items()} == {"a": 4, "b": 1, "c": 2}
    [run] = runs(SERIES, table[:3], "c", keep_repeats=True).runs
    assert (run.coordinates[0].tolist(), run.fields["c"].tolist()) == ([0, 1, 1], [1, 2, 4])


def test_runs_that_nothing_tells_apart_are_never_averaged():
    with pytest.raises(PidslError, match="t = 0 is repeated"):
        runs(SERIES, wells()[["t", "c"]], "c")
    kept = runs(SERIES + 'data "f" by dye', wells(), "c", keep_repeats=True)
    assert "if well tells runs apart" in kept.notes[0]
    with pytest.raises(PidslError, match="by dye, well"):
        runs(SERIES + 'data "f" by dye', wells().sort_values("t"), "c")


@pytest.mark.parametrize("kind", ["csv", "npz", "nc"])
def test_a_file_for_each_frame(kind):
    for frame, time in enumerate(T):
        data = xr.Dataset({"u": ("x", U[:, frame]), "T": ("x", X)}, {"x": X})
        name = f"f{time / 4:g}.{kind}"
        if kind == "npz":
            np.savez(name, x=X, u=U[:, frame])
        else:
            data.to_netcdf(name) if kind == "nc" else data.to_dataframe().to_csv(name)
    for clause, times in [("", T / 4), ("with t = 0 step 1", T)]:
        model = build_model(f'{LINE}data "f*.{kind}" along t {clause}')
        for data in (None, f"f*.{kind}"):
            [run] = load_runs(model, "u", data).runs
            assert (run.coordinates[1] == times).all() and run.fields["u"] == pytest.approx(U)
    x, t, u = load_table(model, "xtu").columns.values()
    assert len(u) == U.size and u == pytest.approx(1 + x + 10 * t)


def test_frames_of_several_runs_with_a_lost_file(tmp_path):
    for case in "ab":
        (tmp_path / case).mkdir()
        for frame in set(range(12)) - {4}:
            np.savez(f"{case}/B{frame + 1}.npz", x=X, u=U[:, frame])
    loaded = runs(LINE + 'data "*/B*.npz" along t with t = 0 step 1')
    assert [run.key for run in loaded.runs] == ["a", "b"] and "after a/B4.npz" in loaded.notes[0]
    assert (loaded.runs[0].coordinates[1] == np.delete(T, 4)).all()


def test_frames_that_are_bare_arrays():
    for frame in range(3):
        np.save(f"image{frame}.npy", U[:, frame])
    [run] = runs(LINE + 'data "image*.npy" along t with x = 0 step 0.1').runs
    assert (run.fields["u"] == U[:, :3]).all()


def test_an_empty_file_does_not_refuse_the_others(here):
    (here / "r1.csv").write_text("t,c\n"), (here / "r2.csv").write_text("t,c\n5 min,1\n10 min,2\n")
    loaded = runs(SERIES + 'data "r*.csv"', None, "c")
    assert loaded.runs[0].coordinates[0].tolist() == [300, 600] and "r1.csv" in loaded.notes[0]


def test_files_that_continue_each_other():
    data = xr.Dataset({"u": (("x", "t"), U)}, {"x": X, "t": T})
    data.isel(t=slice(5)).to_netcdf("may.nc"), data.isel(t=slice(5, None)).to_netcdf("june.nc")
    [run] = runs(LINE + 'data "*.nc" along t').runs
    assert (run.fields["u"] == U).all()


def test_the_builder_writes_the_clauses():
    builder = pidsl.Builder()
    t = builder.time("t", "s")
    builder.data("f*", ["a", "b"], where="t > 1", along=t, missing=[0, "ERR"])
    [line] = builder.build().record.sources
    assert (line.by, line.along, line.missing) == (("a", "b"), "t", (0, "ERR"))
    assert [str(test) for test in line.where] == ["t > 1"]
