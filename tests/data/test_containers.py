"""Workbooks, NetCDF, HDF5, MATLAB files and meshes, written by the libraries that know them."""

import datetime

import h5py
import meshio
import netCDF4
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.sparse
import xarray as xr
import xlwt
from matio import save_to_mat
from odf import opendocument, table, text
from scipy.io import savemat

from pidsl.data import arrays, series
from pidsl.data.load import load_runs, load_table
from pidsl.language.build import build_model
from pidsl.model.errors import PidslError

pytestmark = pytest.mark.usefixtures("here")


def values(line, declared="param p, q [m]", name="q"):
    return load_table(build_model(f"{declared}\ndata {line}"), [name]).columns[name].tolist()


def workbook(rows, merged=(), style=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for span in merged:
        book.active.merge_cells(span)
    for cell in book.active["B"][1:] if style else ():
        cell.number_format = style
    book.save("f.xlsx")
    return '"f.xlsx"'


@pytest.mark.parametrize(
    "style, q", [("0%", 0.5), ('0" %"', 0.005), (r"0\%", 0.005), ("0_%", 0.005)]
)
def test_percentages(style, q):
    assert values(workbook([["p", "q"], [1, 0.5]], style=style), "param q [%]") == [q]


@pytest.mark.parametrize(
    "head, merged",
    [
        ([["n", "p", "q"], ["-", "[cm]"]], ["B2:C2"]),
        ([["n", "lengths (cm)"], [None, "p", "q"]], ["A1:A2", "B1:C1"]),
        ([[None, "cm"], ["n", "p", "q"]], ["B1:C1"]),
        ([["Results of May"], ["n", "p", "q [cm]"]], ["A1:C1"]),
        ([["t", "p", "q"], [None, "cm", "cm"]], ["A1:A2"]),
    ],
)
def test_units_in_merged_cells(head, merged):
    assert values(workbook([*head, [1, 2, 3], [2, 4, 5]], merged)) == [0.03, 0.05]


def test_a_value_that_is_merged_over_rows():
    assert values(workbook([["p", "q"], [1, 7], [2], [3, 8]], ["B2:B3"])) == [7, 7, 8]


def test_a_formula_with_no_saved_value():
    with pytest.raises(PidslError, match="(?s)line 2.*=A2.*no saved value"):
        values(workbook([["p", "q"], [1, "=A2*2"], [2, "=A3*2"]]))


def test_dates_in_a_workbook():
    start = datetime.datetime(2024, 2, 28, 12)
    rows = [[n, start + datetime.timedelta(hours=12 * n)] for n in range(4)]
    assert values(workbook([["p", "q"], *rows]), "param q [s]") == [0, 43200, 86400, 129600]


def test_an_old_workbook():
    sheet = (book := xlwt.Workbook()).add_sheet("May")
    for place, value in np.ndenumerate(np.array([["q [mm]", "r [%]"], [2, 0.5]], object)):
        sheet.write(*place, value)
    book.save("f.xls")
    assert values('"f.xls"') == [0.002]
    with pytest.raises(PidslError, match="fractions or percentages"):
        values('"f.xls"', "param r [1]", "r")
    assert values('"f.xls" with r = [1]', "param r [1]", "r") == [0.5]


def test_an_open_document():
    def cell(value, **how):
        kind = (
            {"valuetype": "string"}
            if isinstance(value, str)
            else {"valuetype": "float", "value": value}
        )
        (made := table.TableCell(**kind | how)).addElement(text.P(text=str(value)))
        return made

    sheet, units = (
        table.Table(name="May"),
        [cell("mm", numbercolumnsspanned=2), table.CoveredTableCell()],
    )
    last = [cell(1), cell(2), cell(0.5, valuetype="percentage")]
    for cells in ([*map(cell, "pqr")], [*units, cell("%")], last):
        sheet.addElement(row := table.TableRow())
        for made in cells:
            row.addElement(made)
    (document := opendocument.OpenDocumentSpreadsheet()).spreadsheet.addElement(sheet)
    document.save("f.ods")
    assert (values('"f.ods"'), values('"f.ods"', "param r [1]", "r")) == ([0.002], [0.5])


@pytest.mark.parametrize("kind", ["NETCDF3_64BIT_DATA", "NETCDF4"])
@pytest.mark.parametrize(
    "attrs, raw, q",
    [
        ({"valid_min": np.int16(0)}, [1, -5, 2], [1, 2]),
        ({"valid_range": np.int16([0, 10]), "scale_factor": 4.0}, [1, 11, 10], [4, 40]),
        ({"valid_range": [0.0, 10.0], "scale_factor": 0.5}, [1, 21, 20], [0.5, 10]),
        ({}, [1, 2], [1, 2]),
    ],
)
def test_what_netcdf_calls_invalid(kind, attrs, raw, q):
    with netCDF4.Dataset("f.nc", "w", format=kind) as file:
        file.createDimension("n", 3)
        file.createVariable("q", "i2", "n")[: len(raw)] = raw
        file["q"].setncatts(attrs)
    with xr.open_dataset("f.nc") as data:
        assert (
            values('"f.nc"')
            == q
            == load_table(build_model("param q [m]"), "q", data).columns["q"].tolist()
        )


def test_a_netcdf_file_that_is_cut_short(here):
    xr.Dataset({"q": ("n", np.ones(500))}).to_netcdf("f.nc", engine="scipy")
    (here / "f.nc").write_bytes((here / "f.nc").read_bytes()[:2000])
    with pytest.raises(PidslError, match="cut short"):
        values('"f.nc"')


def test_meshgrids_named_as_their_dimensions():
    x, y = np.meshgrid(np.arange(3.0), np.arange(3.0) + 5)
    with netCDF4.Dataset("f.nc", "w") as file:
        file.createDimension("x", 3), file.createDimension("y", 3)
        for name, array in {"x": x, "y": y, "q": x + 10 * y}.items():
            file.createVariable(name, "f8", ("y", "x"))[:] = array
    [run] = load_runs(build_model('space x, y [m]\nfield q [m]\ndata "f.nc"'), "q").runs
    assert (run.fields["q"] == (x + 10 * y).T).all()


def test_hdf5_links_and_tables():
    with h5py.File("f.h5", "w") as file:
        file["raw/7/log"] = np.array([(1.0, 2), (3.0, 4)], [("p", "f8"), ("q", "i4")])
        file["raw/7/signal"], file["r"] = [5.0, 6.0], h5py.SoftLink("/raw/7/signal")
        file["latest"], file["raw/up"] = h5py.SoftLink("/raw/7"), h5py.SoftLink("/")
        file["lost"], file["far"] = h5py.SoftLink("/none"), h5py.ExternalLink("g.h5", "/")
    assert values('"f.h5"') == values('"f.h5" with q = "latest/log/q"') == [2, 4]
    assert values('"f.h5" with q = "r"') == [5, 6]


def test_a_lazy_store_is_found_from_any_folder(monkeypatch):
    monkeypatch.setattr(arrays, "LAZY_BYTES", 0)
    xr.Dataset({"q": (("x", "y"), np.ones((2, 3)))}, {"x": [0, 1], "y": [0, 1, 2]}).to_zarr(
        "f.zarr", consolidated=False
    )
    [run] = load_runs(build_model('space x, y [m]\nfield q [m]\ndata "f.zarr"'), "q").runs
    monkeypatch.chdir("..")
    assert (run.fields["q"] == 1).all()


def cells(items, shape):
    array = np.empty(len(items), object)
    array[:] = items
    return array.reshape(shape)


def test_matlab_structs_cells_and_sparse_rows():
    struct = np.array([(n, 2 * n) for n in range(6)], [("p", object), ("q", object)]).reshape(2, 3)
    for content in (
        {"s": struct},
        {"q": scipy.sparse.csr_matrix(2.0 * np.arange(6))},
        {"q": cells([0.0, 2.0, 4.0, np.zeros(0), 6.0, 8.0, 10.0], (1, 7))},
        {"sheet": cells(["p", "q", *(float(v) for n in range(6) for v in (n, 2 * n))], (7, 2))},
    ):
        savemat("f.mat", content)
        assert values('"f.mat"') == [0, 2, 4, 6, 8, 10]


@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_matlab_objects(version):
    seconds = np.array([0, 30, 90], "m8[s]")
    content = {
        "log": pd.DataFrame({"q": [1.0, 2.0]}),
        "d": seconds,
        "e": np.datetime64("2024-01-01") + seconds,
    }
    save_to_mat("f.mat", content, version=version)
    assert values('"f.mat"') == [1, 2]
    assert [values('"f.mat"', "param d, e [s]", name) for name in "de"] == [[0, 30, 90]] * 2


POINTS = np.c_[np.random.default_rng(0).random((12, 2)), np.zeros(12)]
TRIANGLES = np.arange(12).reshape(4, 3)
CELLS = [("triangle", TRIANGLES)]
FLOW = "space x, y [m]\ntime t [s]\nfield V = (u, v) [m/s]\nfield c [1]\n"


def fields(time, points=POINTS):
    return {"V": points * (1, -1, 0) + time, "c": points[:, 0] + 10 * points[:, 1] + time}


def assert_mesh(line, nodes):
    [cloud] = load_runs(build_model(f"{FLOW}data {line}"), "uvc", scattered=True).runs
    (x, y), t = cloud.points[0].T, cloud.times[:, None]
    assert cloud.fixed and len(x) == nodes and cloud.times.tolist() == [0, 1, 2]
    for name, truth in {"u": x + t, "v": t - y, "c": x + 10 * y + t}.items():
        assert np.asarray(cloud.fields[name]) == pytest.approx(truth)
    return cloud


@pytest.mark.parametrize("suffix", ["vtu", "vtk", "xdmf"])
@pytest.mark.parametrize("in_cells", [False, True])
def test_a_mesh_for_each_frame(suffix, in_cells):
    for time in range(3):
        nodal, centred = fields(time), {"c": [fields(time, POINTS[TRIANGLES].mean(1))["c"]]}
        nodal = {"V": nodal["V"]} if in_cells else nodal
        meshio.Mesh(POINTS, CELLS, nodal, centred).write(f"f{time}.{suffix}")
    assert_mesh(f'"f*.{suffix}" along t', 4 if in_cells else 12)


def test_a_large_series_of_meshes_stays_on_disk(monkeypatch):
    monkeypatch.setattr(arrays, "LAZY_BYTES", 0), monkeypatch.setattr(series, "FEW", 0)
    for time in range(3):
        meshio.Mesh(POINTS, CELLS, fields(time)).write(f"f{time}.vtu")
    assert hasattr(assert_mesh('"f*.vtu" along t', 12).fields["u"], "dask")


def test_a_solid_mesh_is_no_plane():
    meshio.Mesh(POINTS[:, [0, 1, 0]], CELLS, fields(0)).write("f0.vtu")
    with pytest.raises(PidslError, match="along z"):
        assert_mesh('"f*.vtu" along t', 12)


def test_a_series_in_xdmf():
    with meshio.xdmf.TimeSeriesWriter("f.xdmf") as writer:
        writer.write_points_cells(POINTS, CELLS)
        for time in range(3):
            writer.write_data(time, point_data=fields(time))
    assert_mesh('"f.xdmf"', 12)


def test_a_series_in_exodus():
    flat = lambda time: dict(zip("uv", fields(time)["V"].T)) | {"c": fields(time)["c"]}
    meshio.Mesh(POINTS, CELLS, flat(0)).write("f.e")
    with netCDF4.Dataset("f.e", "a") as file:
        for time in range(3):
            file["time_whole"][time] = time
            for number, field in enumerate(flat(time).values(), 1):
                file[f"vals_nod_var{number}"][time] = field
    assert_mesh('"f.e"', 12)


@pytest.mark.parametrize("suffix", ["vtu", "vtk", "xdmf", "e", "ods", "gz"])
def test_damaged_files(here, suffix):
    (here / f"f.{suffix}").write_text("p,q\n1,2\n")
    with pytest.raises(PidslError, match=f"f.{suffix}"):
        values(f'"f.{suffix}"')
