"""One field, stored in many ways, must land on the same grid."""

import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.io import savemat

from pidsl.data import arrays
from pidsl.data.describe import describe, survey
from pidsl.data.load import load_runs, load_table
from pidsl.language.build import build_model
from pidsl.model.errors import PidslError

MODEL = "space x [m]\ntime t [s]\nfield u [m/s]\nparam nu [m^2/s]\n"
X, T = np.array([0.0, 0.1, 0.3, 0.6, 1.0]), np.array([0.0, 0.5, 1.0, 1.5])
U = X[:, None] + 10 * T
MESH = np.meshgrid(X, T)
PLAIN = {"x": X, "t": T, "u": U, "nu": 0.1}


def dataset():
    u = ("t", "x"), 100 * U.T[:, ::-1], {"units": "cm s-1"}
    t = "t", 1e3 * T, {"units": "milliseconds since 2020-01-01"}
    return xr.Dataset({"u": u}, {"x": X[::-1], "t": t}, {"nu": 0.1})


def long_table():
    frame = pd.DataFrame({"x": MESH[0].ravel(), "t": MESH[1].ravel(), "u": U.T.ravel(), "nu": 0.1})
    return frame.sample(frac=1, random_state=0)


def load(data=None, lines="", folder=None, model=MODEL, names=("u", "nu")):
    return load_runs(build_model(model + lines, folder=folder), names, data)


def assert_truth(runs, u=U):
    [run] = runs.runs
    np.testing.assert_allclose(np.concatenate(run.coordinates), np.r_[X, T], atol=1e-12)
    np.testing.assert_allclose(run.fields["u"], u, atol=1e-9)
    assert run.params == {"nu": pytest.approx(0.1)}


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file["grid/x"], file["grid/t"], file["flow/u"] = X, T, 1e3 * U.T
        file["flow/u"].attrs["Units"] = np.bytes_("mm/s")
        file["flow"].attrs["nu"] = 0.1


def write_matlab_73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in PLAIN.items():
            file[name] = np.atleast_2d(values).T
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


PACKED = {"u": {"dtype": "int16", "scale_factor": 0.5, "add_offset": 100.0, "_FillValue": -999}}
WRITERS = {
    "a.npz": lambda path: np.savez(path, **PLAIN, junk=np.array([{}])),
    "units.npz": lambda path: np.savez(path, **PLAIN | {"x": 100 * X}, x_units="cm"),
    "mesh.npz": lambda path: np.savez(path, X=MESH[0], T=MESH[1], U=U.T, nu=0.1),
    "complex.mat": lambda path: savemat(path, PLAIN | {"u": U.T + 1e-4j}),
    "struct.mat": lambda path: savemat(path, {"flow": PLAIN}),
    "v73.mat": write_matlab_73,
    "a.nc": lambda path: dataset().to_netcdf(path, engine="h5netcdf"),
    "packed.nc": lambda path: dataset().to_netcdf(path, engine="h5netcdf", encoding=PACKED),
    "classic.nc": lambda path: dataset().to_netcdf(path, engine="scipy", encoding=PACKED),
    "a.h5": write_hdf5,
    "v3.zarr": lambda path: dataset().to_zarr(path, consolidated=False),
    "v2.zarr": lambda path: dataset().to_zarr(path, zarr_format=2, encoding=PACKED),
    "long.csv": lambda path: long_table().to_csv(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_files(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_truth(load(None, f'data "{name}"', tmp_path))
    assert any(entry.shape in (U.shape, U.T.shape, (U.size,)) for entry in survey(tmp_path / name))


def test_python_objects():
    jitter = long_table().assign(x=lambda f: f.x + 1e-12 * f.t)
    shuffled = {"x": X[[2, 0, 1, 4, 3]], "u": U[[2, 0, 1, 4, 3]]}
    decoded = xr.decode_cf(dataset())
    for data in (PLAIN | shuffled, dataset(), decoded, jitter, {"u": dataset().u, "nu": 0.1}):
        assert_truth(load(data))


def test_arrays_in_si_are_not_copied():
    u = U.T.astype(np.float32)
    assert np.shares_memory(load(PLAIN | {"u": u, "t": T[::-1]}).runs[0].fields["u"], u)


def test_numpy_and_matlab_files_need_no_heavy_import(tmp_path):
    code = "import sys\nfrom pidsl.data.load import load_runs\n"
    code += f"from pidsl.language.build import build_model\nmodel = build_model({MODEL!r})\n"
    for name in ("a.npz", "complex.mat", "a.nc", "long.csv"):
        WRITERS[name](tmp_path / name)
        code += f"load_runs(model, ['u'], {str(tmp_path / name)!r})\n"
    code += "assert not {'pandas', 'xarray', 'pint', 'dask'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_equal_lengths_are_never_guessed():
    square = PLAIN | {"x": X[:4], "u": U[:4].T}
    with pytest.raises(PidslError, match=r"axes \(x, t\) or axes \(t, x\)"):
        load(square)
    assert (load(square, 'data "f" axes (t, x)').runs[0].fields["u"] == U[:4]).all()
    x, t = np.meshgrid(X[:4], T)
    assert (load(square | {"x": x, "t": t}).runs[0].fields["u"] == U[:4]).all()


def test_a_start_and_a_step_in_the_declared_unit():
    model, line = MODEL.replace("[s]", "[ms]"), 'data "f" with t = 0 step 500'
    assert_truth(load({"x": X, "u": U.T, "nu": 0.1}, line, model=model))
    frames = dataset().drop_vars("t").rename(t="frame")
    assert_truth(load(frames, line, model=model))


@pytest.mark.parametrize("engine", ["h5netcdf", "scipy"])
def test_gaps(tmp_path, engine):
    holed = np.where(U[1, 2] == U, np.nan, U)
    data = dataset()
    data.u[2, 3] = np.nan
    data.to_netcdf(tmp_path / "f.nc", engine=engine, encoding=PACKED)
    for source in (
        tmp_path / "f.nc",
        long_table().query("not (x == 0.1 and t == 1)"),
        PLAIN | {"u": np.ma.masked_equal(U, U[1, 2])},
        PLAIN | {"u": np.nan_to_num(holed, nan=np.inf)},
        PLAIN | {"u": np.nan_to_num(holed, nan=9.969209968386869e36)},
    ):
        runs = load(source)
        assert_truth(runs, holed)
        assert runs.notes == ("u has 1 gap among 20 points.",)


def test_a_vector_as_one_array():
    model = "space x, y [m]\nfield V = (u, v) [m/s]\n"
    labelled = xr.Dataset({"V": (("c", "x", "y"), [-U, U])}, {"c": ["y", "x"], "x": X, "y": T})
    for data in (
        {"x": X, "y": T, "V": np.stack([U.T, -U.T], axis=-1)},
        {"x": X, "y": T, "U": U, "V": -U},
        labelled,
    ):
        [run] = load(data, model=model, names="uv").runs
        assert (run.fields["u"] == U).all() and (run.fields["v"] == -U).all()
    two = {"x": X, "y": T[:2], "V": np.stack([U[:, :2], -U[:, :2]])}
    with pytest.raises(PidslError, match="axes"):
        load(two, model=model, names="uv")
    [run] = load(two, 'data "f" axes (V, x, y)', model=model, names="uv").runs
    assert (run.fields["v"] == -U[:, :2]).all()


@pytest.mark.parametrize(
    "data, words",
    [
        (PLAIN | {"u": U + 0.01j}, ["u", "complex"]),
        (PLAIN | {"u": U[1:]}, ["(4, 4)", "x has 5"]),
        (PLAIN | {"t": T[[0, 1, 1, 2]]}, ["t = 0.5 is repeated"]),
        (PLAIN | {"t": T * np.nan}, ["t has gaps"]),
        (PLAIN | {"u": U * np.nan}, ["no value of u"]),
        (PLAIN | {"nu": X}, ["nu varies", "field"]),
        (PLAIN | {"x": MESH[0] + MESH[1] / 9}, ["curved"]),
        ({"x": X, "time": T, "u": U, "nu": 1}, ["no variable t", "time", "step"]),
        (dataset().expand_dims(z=3), ["z: 3", "by z"]),
        (dict(zip(PLAIN, [*np.random.default_rng(0).random((3, 50)), 1])), ["scattered"]),
        (pd.concat([long_table().assign(case=c) for c in "ab"]), ["repeated", "by case"]),
        (U, ["no names"]),
        ([], ["empty"]),
    ],
    ids=range(13),
)
def test_errors_name_the_cause(data, words):
    with pytest.raises(PidslError) as caught:
        load(data)
    assert all(word in str(caught.value) for word in words), caught.value


def assert_three_runs(runs):
    assert [run.params["nu"] for run in runs.runs] == [1, 2, 3]
    for run in runs.runs:
        np.testing.assert_allclose(run.fields["u"], run.params["nu"] * U)


def test_runs_in_any_form_and_order(tmp_path):
    nus = np.array([2.0, 3.0, 1.0])
    frames = [long_table().assign(u=lambda f, nu=nu: nu * f.u, nu=nu, case=f"c{nu}") for nu in nus]
    stack = {"x": X, "t": T, "nu": nus, "u": nus[:, None, None] * U}
    over = xr.Dataset(
        {"u": (("case", "x", "t"), stack["u"]), "nu": ("case", nus)}, {"x": X, "t": T}
    )
    over.to_netcdf(tmp_path / "over.nc")
    for number, frame in enumerate(frames):
        frame.to_csv(tmp_path / f"r{number}.csv")
    for data, line in [
        (frames, ""),
        (over.rename(case="run"), ""),
        (pd.concat(frames).sample(frac=1, random_state=1), 'data "f" by case'),
        (stack, 'data "f" by case axes (case, x, t)'),
        (stack | {"case": [7, 8, 9]}, 'data "f" by case'),
        (None, 'data "over.nc" by case'),
        (None, 'data "r*.csv"'),
        (None, 'data "r0.csv"\ndata "r1.csv"\ndata "r2.csv"'),
    ]:
        assert_three_runs(load(data, line, tmp_path))
        table = load_table(build_model(MODEL + line, folder=tmp_path), ["x", "t", "u", "nu"], data)
        x, t, u, nu = table.columns.values()
        assert len(u) == 3 * U.size and np.allclose(u, nu * (x + 10 * t))


def test_runs_with_equal_params_are_ordered_by_their_values():
    runs = [PLAIN | {"u": U + shift} for shift in (2, 0, 1)]
    assert [run.fields["u"][0, 0] for run in load(runs).runs] == [0, 1, 2]


def test_data_lines_complete_each_other(tmp_path):
    np.savez(tmp_path / "grid.npz", x=X, t=T)
    for number, nu in enumerate([2, 3, 1]):
        np.savez(tmp_path / f"run_0{number}.npz", u=nu * U)
    (tmp_path / "log.csv").write_text("case,nu\n2,1\n0,2\n1,3\n")
    lines = 'data "log.csv" by case\ndata "run_*.npz"\ndata "grid.npz"'
    assert_three_runs(load(None, lines, tmp_path))
    model = build_model(MODEL + lines, folder=tmp_path)
    assert [r.file for r in describe(model)] == [
        *["grid.npz"] * 2,
        "run_00.npz and 2 more",
        "log.csv",
    ]
    x, t, u, nu = load_table(model, ["x", "t", "u", "nu"]).columns.values()
    assert np.allclose(u, nu * (x + 10 * t))
    (tmp_path / "log.csv").write_text("case,nu\n2,1\n0,2\n")
    with pytest.raises(PidslError, match="run_01.npz"):
        load(None, lines, tmp_path)


@pytest.mark.parametrize("stamp", ["2024-03-01T23:59:{:04.1f}Z", "0:00:{:04.1f}"])
def test_time_stamps(tmp_path, stamp):
    rows = "".join(f"{stamp.format(t)},{2 * t}\n" for t in T[::-1])
    (tmp_path / "f.csv").write_text("t,z\n" + rows)
    [run] = load(tmp_path / "f.csv", model="time t [min]\nfield z [m]\n", names="z").runs
    assert (run.coordinates[0] == T).all() and (run.fields["z"] == 2 * T).all()


@pytest.mark.parametrize("name", ["packed.nc", "classic.nc", "v3.zarr", None])
def test_large_or_chunked_data_stays_lazy(tmp_path, monkeypatch, name):
    from dask.callbacks import Callback

    monkeypatch.setattr(arrays, "LAZY_BYTES", 0)
    if name:
        WRITERS[name](tmp_path / name)
    computed = []
    with Callback(start=computed.append):
        runs = load(tmp_path / name if name else dataset().chunk(t=2))
    assert hasattr(runs.runs[0].fields["u"], "dask") and not computed
    assert_truth(runs)


def test_a_missing_extra_gives_its_command(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "LAZY_BYTES", 0)
    monkeypatch.setitem(sys.modules, "dask.array", None)
    write_hdf5(tmp_path / "a.h5")
    with pytest.raises(PidslError, match=r'pip install "\.\[dask\]"'):
        load(tmp_path / "a.h5")
