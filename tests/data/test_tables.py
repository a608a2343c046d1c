"""One table, saved in many ways, must give the same numbers."""

import numpy as np
import openpyxl
import pandas as pd
import pint
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy.physics import units as physics

from pidsl.data.describe import describe, survey
from pidsl.data.load import load_table
from pidsl.language.build import build_model
from pidsl.model.errors import PidslError
from pidsl.model.text import decode

MODEL = "param D [m]\nparam U, u [m/s]\n"
TRUTH = {"D": [0.0015, 0.0025, 0.004], "U": [1200.5, 2.0, 3.25], "u": [-0.5, 0.25, 1e-5]}
BODY = "1.5,1200.5,-0.5\n2.5,2,0.25\n4,3.25,1e-05\n"
HEADER = "D [mm],U,u\n"
CSV = HEADER + BODY
GERMAN = CSV.replace(",", ";").replace(".", ",")
SPACED = BODY.replace(",", "   ")
ROWS = BODY.splitlines()

FORMS = {
    "plain": CSV,
    "byte-order mark and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "semicolons": CSV.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands": GERMAN.replace("1200", "1.200"),
    "quoted thousands": CSV.replace("1200.5", '"1,200.5"'),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "spaces and decimal commas": GERMAN.replace(";", " "),
    "aligned with tabs": "D [mm]\tU\t\tu\n1.5\t1200.5\t-0.5\n2.5\t2\t\t0.25\n4\t3.25\t\t1e-5\n",
    "bars": CSV.replace(",", " | "),
    "sep line": "sep=;\n" + GERMAN,
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CSV.splitlines()),
    "stray spaces": CSV.replace(",", " ,\u00a0"),
    "trailing separators": CSV.replace("\n", ",,\n"),
    "titles": "Pipe 3,,\nRate,1000,\n,,\n" + CSV + ",,\n\n",
    "a title that names a column": "U,fast,\n" + CSV,
    "a stray quote in the title": '2" pipe\n' + CSV,
    "comments": f"# rig 2, D varied\n{HEADER}# warm\n{ROWS[0]}\n# 1,2,3\n{ROWS[1]}\n{ROWS[2]}",
    "header in a comment": "# D U u were measured in May\n# D [mm] U u\n# ----\n" + SPACED,
    "units in a comment": "% D U u\n% mm m/s m/s\n" + SPACED,
    "units above": "# units: mm, m/s, m/s\nD,U,u\n" + BODY,
    "units in a row": "D,U,u\nmm,,m s-1\n" + BODY,
    "units in brackets in a row": "D U u\n[mm] [m s-1] (m/s)\n" + SPACED,
    "descriptions and units": "D,U,u\nbore,bulk speed,probe\nmm,m/s,m/s\n" + BODY,
    "round brackets": "D(mm),U (m/s),u / (m/s)\n" + BODY,
    "slashes and words": 'D/mm,U in m/s,"u, m/s"\n' + BODY,
    "another case": "d [mm],U,u\n" + BODY,
    "an index": "," + HEADER + "".join(f"{i},{row}\n" for i, row in enumerate(ROWS)),
    "a numbered column": "#," + HEADER + "".join(f"{i},{row}\n" for i, row in enumerate(ROWS)),
    "text columns": "rig,"
    + HEADER[:-1]
    + ",note\n"
    + "".join(f'A 1,{r},"a, b\nc"\n' for r in ROWS),
    "repeated header": HEADER + ROWS[0] + "\n\n" + HEADER + "\n".join(ROWS[1:]),
    "totals": "rig," + HEADER + "".join(f"A,{row}\n" for row in ROWS) + "Mean,2,400,0\nEnd\n",
    "Fortran and typography": CSV.replace("1e-05", "1.0D-05").replace("-0.5", "−0.5"),
    "numbers among the titles": "10,20,30\n" + "D,U,u\nmm,m/s,m/s\n" + BODY,
    "remarks after the numbers": "D [mm] U u\n" + SPACED.replace("\n", " # probe 2\n"),
    "a case called mean": "kind," + HEADER + "".join(f"mean,{row}\n" for row in ROWS),
    "Markdown": "| D [mm] | U | u |\n|---|---|---|\n"
    + "".join(f"|{r.replace(',', '|')}|\n" for r in ROWS),
    "gaps": CSV + "5,,1\nN/A,1,1\n#N/A,1,1\n1,inf,1\n1,1\n",
}


def load(folder, content, clause="", name="t.csv", model=MODEL, names=TRUTH):
    if content is not None:
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_table(build_model(f'{model}data "{name}" {clause}', folder=folder), names)


def assert_truth(table):
    assert {n: c.tolist() for n, c in table.columns.items()} == {
        name: pytest.approx(values, rel=1e-12) for name, values in TRUTH.items()
    }


@pytest.mark.parametrize("form", FORMS)
def test_forms(tmp_path, form):
    assert_truth(load(tmp_path, FORMS[form]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("rows", [1, 30_000])
def test_encodings(tmp_path, encoding, rows):
    text = "D [µm],U,u [m²/s/m],ort\n" + "2,1,1,Köln\n" * rows
    assert load(tmp_path, text.encode(encoding)).columns["D"].tolist() == [2e-6] * rows


def test_gaps_are_counted(tmp_path):
    [note] = load(tmp_path, FORMS["gaps"]).notes
    assert "5 of 8 rows" in note and "2 in D, 2 in U, 1 in u" in note


def test_columns_are_named_by_the_model(tmp_path):
    model = MODEL.replace("[m]", "[mm]")
    assert_truth(load(tmp_path, "# May 3\n" + SPACED, "columns (D, U, u)", model=model))
    assert_truth(load(tmp_path, "a [mm],b,c\n" + BODY, "columns (D, U, u)"))


def test_a_suffix_that_may_be_a_unit_is_pointed_out(tmp_path):
    [note] = load(tmp_path, "D_mm,U,u\n" + BODY, 'with D = "D_mm"').notes
    assert "declare [mm]" in note


def test_bindings(tmp_path):
    text = "bore [mm],U (bulk),u/U\n" + BODY
    assert_truth(load(tmp_path, text, 'with D = "bore", U = "U (bulk)", u = "u/U"'))


@pytest.mark.parametrize(
    "content, words",
    [
        ("", ["t.csv", "no rows"]),
        (HEADER, ["t.csv", "no rows"]),
        (BODY, ["no header", "columns"]),
        (CSV.replace("U", "speed"), ["no column U", "D [mm], speed, u"]),
        (CSV.replace(",u", ",w"), ["no column u"]),
        (CSV.replace("mm", "kg"), ["D [kg]", "[m]"]),
        (CSV.replace("[mm]", "(inner)"), ["inner", 'with D = "D (inner)"']),
        ("D,U,u\nmilimetr,mps,mps\n" + BODY, ["milimetr"]),
        ("Title\n\n" + CSV + "1,oops,1\n", ["line 7", "U", "oops"]),
        (HEADER + "oops,1,1\n" + BODY, ["line 2", "oops"]),
        (CSV + "1,1,200.5,1\n", ["line 5", "4 cells"]),
        ("D U u\n" + SPACED + "1 2\n", ["line 5", "2 cells"]),
        ("D,U,u,u\n1,2,3,4\n", ["more than one u"]),
        ("D\tU\tu\n1,234\t2\t3\n", ["line 2", "1,234", "decimal"]),
        ("D,U,u\n1,2,\n", ["every row", "in u"]),
        (b"\x81\x8d\x00\xff\x90", ["t.csv"]),
    ],
    ids=range(16),
)
def test_errors_name_the_cause(tmp_path, content, words):
    with pytest.raises(PidslError) as caught:
        load(tmp_path, content)
    assert all(word in str(caught.value) for word in words), caught.value


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "npz", "mat", "nc", "h5", "xls"])
def test_damaged_files(tmp_path, suffix):
    with pytest.raises(PidslError, match=f"t.{suffix}"):
        load(tmp_path, CSV, name=f"t.{suffix}")


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    (tmp_path / "T.csv").write_text(CSV)
    with pytest.raises(PidslError, match="did you mean T.csv"):
        load(tmp_path, None, name="t1.csv")


def test_workbooks(tmp_path):
    frame = pd.DataFrame(TRUTH)
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"operator": ["B"], "year": [2020]}).to_excel(book, sheet_name="About")
        frame.to_excel(book, sheet_name="May", startrow=3, startcol=2, index=False)
    assert_truth(load(tmp_path, None, name="t.xlsx"))
    with pd.ExcelWriter(tmp_path / "t.xlsx", mode="a") as book:
        (2 * frame).to_excel(book, sheet_name="June")
    with pytest.raises(PidslError, match="May, June"):
        load(tmp_path, None, name="t.xlsx")
    for clause in ('sheet "may"', "sheet 2"):
        assert_truth(load(tmp_path, None, clause, name="t.xlsx"))


def test_parquet(tmp_path):
    pd.DataFrame(TRUTH).set_index("D").to_parquet(tmp_path / "t.parquet")
    assert_truth(load(tmp_path, None, name="t.parquet"))


def test_python_objects():
    model, frame = build_model(MODEL), pd.DataFrame(TRUTH)
    millimetres = frame.assign(D=frame.D * 1e3)
    for data in (
        frame.astype("Float64"),
        frame.astype(str),
        frame.to_xarray(),
        frame.to_records(),
        [frame[:1], frame[1:]],
        millimetres.set_axis(pd.MultiIndex.from_arrays([list(frame), ["mm", "", ""]]), axis=1),
        TRUTH | {"D": pint.Quantity(millimetres.D.to_numpy(), "mm")},
        TRUTH | {"D": [value * physics.mm for value in millimetres.D]},
    ):
        assert_truth(load_table(model, TRUTH, data))


def test_rows_for_prediction_keep_their_gaps_and_scalars_spread():
    model = build_model(MODEL)
    data = {"D": [1, None, 3], "U": 36 * physics.km / physics.hour}
    table = load_table(model, ["D", "U"], data, keep_gaps=True)
    np.testing.assert_allclose([*table.columns.values()], [[1, np.nan, 3], [10, 10, 10]])
    assert load_table(model, ["D"], pd.Series({"D": 2}), keep_gaps=True).columns["D"].tolist() == [
        2
    ]


def test_data_lines_with_the_same_names_are_stacked(tmp_path):
    (tmp_path / "a.csv").write_text(HEADER + ROWS[0])
    text = "u;U;D\n0,25;2;0,0025\n1e-5;3,25;0,004"
    assert_truth(load(tmp_path, text, model=MODEL + 'data "a.csv"\n'))
    with pytest.raises(PidslError, match="lacks u"):
        load(tmp_path, text.replace("u;", "w;"), model=MODEL + 'data "a.csv"\n')


def test_a_log_is_joined_to_rows_by_their_case_only(tmp_path):
    (tmp_path / "log.csv").write_text("case,D [mm]\nc,4\na,1.5\nb,2.5\n")
    rows = "case,U,u\na,1200.5,-0.5\nb,2,0.25\nc,3.25,1e-5\n"
    model = MODEL + 'data "log.csv" by case\n'
    assert_truth(load(tmp_path, rows, "by case", model=model))
    with pytest.raises(PidslError, match="both data lines a `by`"):
        load(tmp_path, rows, model=model)


def test_describe_and_survey(tmp_path):
    (tmp_path / "t.csv").write_text(FORMS["gaps"])
    model = build_model('param D [cm]\nparam U [m/s]\ndata "t.csv"', folder=tmp_path)
    first, second = describe(model)
    assert (first.variable, first.unit, first.read_as) == ("D [mm]", "mm", "mm = 0.001 m")
    assert (first.low, first.high, first.count, first.gaps) == pytest.approx((0.1, 0.5, 8, 2))
    assert second.unit is None
    found = [(entry.name, entry.unit, entry.shape) for entry in survey(tmp_path / "t.csv")]
    assert found == [("D", "mm", (8,)), ("U", None, (8,)), ("u", None, (8,))]


@pytest.mark.parametrize("separator, decimal", [",.", ";,", " ."])
@pytest.mark.parametrize("stray", ["", "# a|1|2|3\n", "\n", "Mean|1|2|3\n", "rig|D|U|u\n"])
def test_a_long_file_reads_as_a_short_one(tmp_path, separator, decimal, stray):
    values = np.random.default_rng(0).random((1500, 3))
    values[1200, 1] = np.nan
    rows = ["A|" + "|".join(map(repr, row)).replace("nan", "NA") + "\n" for row in values.tolist()]
    text = "".join(["rig|D|U|u\n", *rows[:1000], stray, *rows[1000:]])
    spell = lambda text: text.replace(".", decimal).replace("|", separator)
    table = load(tmp_path, spell(text))
    assert (np.transpose([*table.columns.values()]) == np.delete(values, 1200, axis=0)).all()
    with pytest.raises(PidslError, match=f"line {1502 + bool(stray)}: U holds 'oops'"):
        load(tmp_path, spell(text + "A|1|oops|1\n"))


def test_an_open_quote_swallows_no_rows(tmp_path):
    with pytest.raises(PidslError, match="line 2: a quote is never closed"):
        load(tmp_path, 'D,U,u,note\n1,2,3,"thin\n' + BODY)


@pytest.mark.parametrize("sign", "−ΩΔ–é")
def test_utf_8_is_never_taken_for_windows_text(sign):
    for text in (f"a,b\n1,{sign}3\n", f"param a [{sign}]\nparam b [Δp]\nparam c [é]"):
        assert decode(text.encode(), "f") == text


@pytest.mark.parametrize(
    "content",
    [
        'D,U,u\n"1,234",2,3\n',
        "D;U;u\n1.234;2;3\n",
        "D\tU\tu\n" + "1\t2\t3\n" * 600 + "1,234\t2\t3\n",
        "D\tU\tu\n1,234\t0.5\t0,5\n",
    ],
    ids=range(4),
)
def test_a_mark_that_may_part_thousands_is_not_guessed(tmp_path, content):
    with pytest.raises(PidslError, match="decimal or not"):
        load(tmp_path, content)


def test_cells_that_carry_their_unit(tmp_path):
    assert_truth(load(tmp_path, "D,U,u\n1.5 mm,1200.5,-0.5\n2.5 mm,2,0.25\n4 mm,3.25,1e-05\n"))
    book = openpyxl.Workbook()
    for row in (["n", "eta [%]"], [1, 0.125], [2, 1]):
        book.active.append(row)
    book.active["B2"].number_format = book.active["B3"].number_format = "0.0%"
    book.save(tmp_path / "t.xlsx")
    table = load(tmp_path, None, name="t.xlsx", model="param eta [1]\n", names=["eta"])
    assert table.columns["eta"] == pytest.approx([0.125, 1])


PIECES = [*',,;\t \n\n\n"#%.-[]()0125', "D", "U", "u", "mm", "D,U,u\n", "1,2,3\n", "NA", "\r", "\0"]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from(PIECES), max_size=25).map("".join),
    st.sampled_from(["", "columns (D, U, u)"]),
)
def test_any_text_gives_a_table_or_an_error(tmp_path_factory, text, clause):
    try:
        table = load(tmp_path_factory.getbasetemp(), text, clause)
    except PidslError as error:
        assert error.__cause__ is None
        return
    assert np.isfinite([*table.columns.values()]).all()
