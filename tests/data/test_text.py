"""Text as instruments write it. No unused cell, and no length of file, changes a value."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pidsl.data.describe import survey
from pidsl.data.load import load_runs, load_table
from pidsl.language.build import build_model
from pidsl.model.errors import PidslError

PAIR = "param p, q [m]\n"
FLOW = "space x, y [m]\ntime t [s]\nfield V = (u, v) [m/s]\n"


def table(folder, text, clause="", name="f.txt"):
    if text is not None:
        (folder / name).write_text(text, encoding="utf-8")
    return load_table(build_model(f'{PAIR}data "{name}" {clause}', folder=folder), "pq")


@pytest.mark.parametrize(
    "text, q",
    [
        ("build;p;q\n3.2;7,125;8,500\n3.3;1,000;2,750\n", [8.5, 2.75]),
        ('pins,p,q\n"3,4",7.125,8.500\n"5,6",1.000,2.750\n', [8.5, 2.75]),
        ("gain\tp\tq\n0,5\t7,125\t8,500\n", [8.5]),
        ("p;q\n0,5;8.500\n", [8500]),
        ("p;q\n" + "1;1.500\n" * 700 + "0,5;2\n", [1500] * 700 + [2]),
        ("p\tq\n" + "1\t1.500\n" * 1400 + "0,5\t2\n", [1500] * 1400 + [2]),
        ("tube,p,q\nref,1,2\n#7,3,4\n# a remark\n#A,5,6\n", [2, 4]),
        ("tube p q\n#7 3 4\n#8 5 6\n", [4, 6]),
        ("p,q\n1,2\n#3,4\n5,6\n", [2, 6]),
        ("p,q\n1,1.#QNAN\n1,-1.#IND00\n1,*****\n1,#REF!\n1,2\n", [2]),
        ("id,p,q\na,1,2\nb,3,6\nMinimum,1,2\nS.D.,1.41,2.83\nn,2,2\n", [2, 6]),
        ("id,p,q\nMin,1,2\nNominal,3,4\nMax,5,6\n", [2, 4, 6]),
        ("state,p,q\nND,1,2\nSD,3,5\nTX,5,6\n", [2, 5, 6]),
        ("id,p,q\n" + "a,1,2\nb,3,4\nmean,2,3\n" * 6, [2, 4] * 6),
        ("id,p,q\nA,1,2\nA,3,4\nA Total,4,6\nB,5,6\nB Total,5,6\nGrand Total,9,12\n", [2, 4, 6]),
        ("p,q\n1,2\n3,4\nMax,4\n", [2, 4]),
        ("inf,p,q\n1,2,3\n", [3]),
        ("p,q\n1,－２．５\n", [-2.5]),
    ],
    ids=range(18),
)
def test_values(tmp_path, text, q):
    assert table(tmp_path, text).columns["q"].tolist() == q


@pytest.mark.parametrize(
    "text", ["p;q\n2.1;6,096\n", 'p,q\n"1,2",6.096\n', "w\tp\tq\n0,5\t1\t6.096\n"]
)
def test_one_odd_cell_makes_no_thousands(tmp_path, text):
    with pytest.raises(PidslError, match="decimal or not"):
        table(tmp_path, text)


CELLS = [
    "1",
    "2.5",
    "2,5",
    "1.250",
    "1,250",
    "",
    "NA",
    "-",
    "1e3",
    "+3",
    "inf",
    "x",
    "Mean",
    "#3",
    "1_0",
]
CELLS += [" 4", "0x10", "1d2", '"5"', "q", "nan(1)", "5 # y"]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=3, max_size=3), max_size=2),
    st.sampled_from(";\t"),
)
def test_a_row_reads_alike_wherever_it_stands(tmp_path_factory, rows, separator):
    def outcome(padding):
        lines = [["id", "p", "q"], *[["A", "7", "7"]] * padding, *rows, ["A", "7", "7"]]
        text = "".join(separator.join(cells) + "\n" for cells in lines)
        try:
            return table(tmp_path_factory.getbasetemp(), text).columns["q"][padding:].tolist()
        except PidslError:
            return None

    assert outcome(20) == outcome(1100)


def test_an_encoding_that_shows_late(tmp_path):
    text = "site,p,q\n" + "Bonn,1,1\n" * 130_000 + "Köln,1,2\n"
    (tmp_path / "f.txt").write_bytes(text.encode("cp1252"))
    assert table(tmp_path, None, 'where site = "Köln"').columns["q"].tolist() == [2]


def test_compressed_text(tmp_path):
    content = "p;q [µm]\n1;2,5\n".encode("cp1252")
    for suffix, library in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        (tmp_path / f"f.csv.{suffix}").write_bytes(library.compress(content))
    with zipfile.ZipFile(tmp_path / "f.zip", "w") as archive:
        archive.writestr("f.csv", content)
    assert table(tmp_path, None, name="f.*").columns["q"] == pytest.approx([2.5e-6] * 4)


def test_channels_that_are_numbered(tmp_path):
    (tmp_path / "f.csv").write_text("time,3,4\nsecond,Volt,Ampere\n0,1.5,2.5\n1,1.5,2.5\n")
    found = [(entry.name, entry.unit) for entry in survey(tmp_path / "f.csv")]
    assert found == [("time", "second"), ("3", "Volt"), ("4", "Ampere")]


X, Y = np.tile([0.0, 1, 2], 2), np.repeat([0.0, 1], 3)


def spelt(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in np.asarray(rows).tolist())


def columns(time):
    return [1e3 * X, 1e3 * Y, X + 10 * Y + time, -X]


NAMES = 'VARIABLES = "x [mm]"\n"y [mm]"\n"u" "v"\n'
FRAMES = {
    "TSI": lambda t: (
        f'TITLE="a zone, {t}" VARIABLES="X mm", "Y mm", "U m/s", "V m/s" '
        'DATASETAUXDATA Note="ZONE I=9" ZONE I=3, J=2, F=POINT\n'
        + spelt(np.transpose(columns(t)), ", ")
    ),
    "blocks": lambda t: (
        f'# solver\nTITLE = "b"\n{NAMES}ZONE T="f"\n I=3 J=2\n DATAPACKING=BLOCK\n'
        + spelt(np.reshape(columns(t), (-1, 4)))
    ),
    "elements": lambda t: (
        f"{NAMES}ZONE N=6, E=2, F=FEPOINT, ET=QUADRILATERAL\n"
        + spelt(np.transpose(columns(t)))
        + "1 2 5 4\n2 3 6 5\n"
    ),
    "DaVis": lambda t: (
        '#DaVis 8.4.0 2D-vector 16 3 2 "" "mm" "position" "mm" "velocity" "m/s"\n'
        + spelt(np.transpose(columns(t)), "\t").replace(".", ",")
    ),
    "titled": lambda t: (
        f"Frame {t}\nx;y;u;v\nmm;mm;m/s;m/s\n" + spelt(np.transpose(columns(t)), ";") + "\n"
    ),
}


def assert_flow(folder, line):
    [run] = load_runs(build_model(FLOW + line, folder=folder), "uv").runs
    x, y, t = np.ix_(*run.coordinates)
    assert run.fields["u"].shape == (3, 2, 3) and run.fields["u"] == pytest.approx(x + 10 * y + t)
    assert x.ravel().tolist() == [0, 1, 2] and (run.fields["v"] == -x).all()


@pytest.mark.parametrize("kind", FRAMES)
def test_frames_of_vectors(tmp_path, kind):
    for time in (8, 9, 10):
        (tmp_path / f"f{time}.dat").write_text(FRAMES[kind](time))
    assert_flow(tmp_path, 'data "f*.dat" along t')


def test_a_frame_with_another_header_is_read_by_its_own(tmp_path):
    for time, (unit, factor) in enumerate([("10^-3 m", 1), ("10^-2 m", 0.1), ("10^-3 m", 1)]):
        rows = np.transpose(columns(time)) * (factor, 1, 1, 1)
        (tmp_path / f"f{time}.csv").write_text(f"x [{unit}],y [mm],u,v\n" + spelt(rows, ","))
    assert_flow(tmp_path, 'data "f*.csv" along t')


def test_zones_as_frames_that_share_their_points(tmp_path):
    text = f"{NAMES}ZONE I=3 J=2 DATAPACKING=BLOCK SOLUTIONTIME=0\n" + spelt(columns(0))
    for time in (1, 2):
        text += f"ZONE I=3 J=2 DATAPACKING=BLOCK SOLUTIONTIME={time}\nVARSHARELIST=([1-2,4]=1)\n"
        text += spelt([columns(time)[2]])
    (tmp_path / "f.tec").write_text(text)
    assert_flow(tmp_path, 'data "f.tec"')


def test_values_in_tecplot_cells(tmp_path):
    text = "VARIABLES=x,p,q\nZONE N=3 E=2 DATAPACKING=BLOCK VARLOCATION=([3]=CELLCENTERED)\n"
    found = table(tmp_path, text + "3*0\n1 2 4\n7 8\n1 2\n2 3\n").columns
    assert (found["p"].tolist(), found["q"].tolist()) == ([1.5, 3], [7, 8])


@pytest.mark.parametrize(
    "rows, words", [("1 2\n", "line 2.*announces 4"), ("1 2\n3 4x\n", "line 4.*4x")]
)
def test_damaged_zones(tmp_path, rows, words):
    with pytest.raises(PidslError, match=words):
        table(tmp_path, "VARIABLES=p,q\nZONE I=2 F=POINT\n" + rows)
