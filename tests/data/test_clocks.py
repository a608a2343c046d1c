"""Stamps must give the seconds that truly passed."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from pidsl.data.load import load_runs, load_table
from pidsl.language.build import build_model
from pidsl.model.errors import PidslError

pytestmark = pytest.mark.usefixtures("here")
SERIES = "time t [s]\nfield c [1]\n"
SECONDS = 600.0 * np.arange(200)


def stamps(seconds=SECONDS, start="2023-03-04 18:00"):
    return pd.Timestamp(start) + pd.to_timedelta(seconds, "s")


def elapsed(columns, clause=""):
    pd.DataFrame(columns | {"c": np.arange(len([*columns.values()][0]))}).to_csv(
        "f.csv", index=False
    )
    [run] = load_runs(build_model(f'{SERIES}data "f.csv" {clause}'), "c").runs
    return (run.coordinates[0] - run.coordinates[0][0])[np.argsort(run.fields["c"])]


@pytest.mark.parametrize(
    "form",
    [
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M:%S %p",
        "%d.%m.%y %H:%M:%S,000",
        "%Y/%m/%d %H:%M",
        "%I:%M %p",
    ]
    + [
        "%d-%b-%Y %H:%M:%S",
        "%B %d, %Y %H:%M",
        "%y-%m-%d %H:%M",
        "%H:%M:%S",
        "%Y-%m-%d %H:%M:%S UTC",
    ],
)
@pytest.mark.parametrize("way", [1, -1])
def test_forms(form, way):
    assert (elapsed({"t": stamps().strftime(form)[::way]}) == SECONDS[::way]).all()


def test_a_date_beside_the_time_of_day():
    when = stamps(50 * SECONDS, "2023-03-10")
    columns = {"Date": when.strftime("%d/%m/%Y"), "Time": when.strftime("%H:%M")}
    assert (elapsed(columns, 'with t = "Time"') == 50 * SECONDS).all()


def test_what_has_two_readings_needs_a_word():
    days = ["01/02/2023", "02/02/2023", "03/02/2023"]
    with pytest.raises(PidslError, match="line 2.*day and month"):
        elapsed({"t": days})
    assert (elapsed({"t [dd/mm/yyyy]": days}) / 86400).tolist() == [0, 1, 2]
    assert (elapsed({"t [mm/dd/yyyy]": days}) / 86400).tolist() == [0, 31, 59]
    with pytest.raises(PidslError, match="h:mm or m:ss"):
        elapsed({"t": ["0:00", "1:30"]})
    assert elapsed({"t": ["0:00", "1:30"]}, "with t = [h]")[1] == 5400
    assert elapsed({"t (mm:ss)": ["0:00", "1:30"]})[1] == 90
    with pytest.raises(PidslError, match="line 3.*31/02"):
        elapsed({"t": ["30/01/2023", "31/02/2023"]})


def test_durations_are_not_taken_for_a_log():
    model, laps = (
        build_model("param d [h]"),
        ["20:00:00", "01:00:00", "22:00:00", "02:00:00", "3:00:00"],
    )
    assert (load_table(model, "d", {"d": laps}).columns["d"] / 3600).tolist() == [20, 1, 22, 2, 3]


def test_the_dates_of_a_spreadsheet():
    assert elapsed({"t": np.round(45000.75 + SECONDS / 86400, 8)}) == pytest.approx(
        SECONDS, abs=1e-2
    )
    assert (elapsed({"t": 45000 + SECONDS**2 / 864e4}) == SECONDS**2 / 100).all()
    assert elapsed({"t": 45000 + SECONDS / 36e3}) == pytest.approx(SECONDS / 36e3)
    assert elapsed({"t": 45000 + SECONDS / 6e4}) == pytest.approx(SECONDS / 6e4)
    assert elapsed({"t": 45000 + SECONDS / 86400}, "with t = [s]") == pytest.approx(SECONDS / 86400)


def test_where_takes_a_date():
    clause = 'where "2023-03-04 19:00" <= t < "2023-03-04 19:30"'
    assert elapsed({"t": stamps()}, clause).tolist() == [0, 600, 1200]
    assert len(elapsed({"t": SECONDS, "at": stamps()}, 'where at < "2023-03-04 18:30"')) == 3
    assert len(elapsed({"t": stamps().strftime("%H:%M:%S")}, 'where t <= "18:30"')) == 4


def test_files_of_a_log_that_passes_midnight():
    table = pd.DataFrame({"t": stamps().strftime("%H:%M:%S"), "c": 1 + SECONDS})
    table[:50].to_csv("f1.csv"), table[50:].to_csv("f2.csv")
    [run] = load_runs(build_model(SERIES + 'data "f*.csv" along t'), "c").runs
    assert (run.coordinates[0] - 18 * 3600 == SECONDS).all() and (
        run.fields["c"] == 1 + SECONDS
    ).all()


@pytest.mark.parametrize("kind", ["csv", "nc"])
def test_loggers_are_joined_on_absolute_time(kind):
    for name, seconds in {"c": 7 + 2.0 * np.arange(100), "d": 50.5 + 5.0 * np.arange(60)}.items():
        data = xr.Dataset({name: ("t", seconds)}, {"t": stamps(seconds)})
        data.to_netcdf(f"{name}.nc") if kind == "nc" else data.to_dataframe().to_csv(f"{name}.csv")
    model = build_model(f'{SERIES}field d [1]\ndata "c.{kind}"\ndata "d.{kind}"')
    [run] = load_runs(model, "cd").runs
    assert run.fields["c"] == pytest.approx(50.5 + 5 * np.arange(31))
    assert run.fields["d"] == pytest.approx(run.coordinates[0] + 7)
    assert [*load_table(model, "cd").columns.values()] == [pytest.approx(run.fields["c"])] * 2


def test_loggers_that_never_ran_together():
    for name, start in {"c": "2023-01-01", "d": "2023-06-01"}.items():
        pd.DataFrame({"t": stamps(start=start), name: 1}).to_csv(f"{name}.csv")
    with pytest.raises(PidslError, match="do not overlap"):
        load_runs(build_model(f'{SERIES}field d [1]\ndata "c.csv"\ndata "d.csv"'), "cd")


@pytest.mark.parametrize("calendar, step, days", [("noleap", "days", 1), ("360_day", "months", 30)])
def test_calendars(calendar, step, days):
    t = "t", np.arange(70), {"units": f"{step} since 2000-01-01", "calendar": calendar}
    data = xr.Dataset({"c": ("t", np.ones(70))}, {"t": t})
    for source in (data, xr.decode_cf(data)):
        [run] = load_runs(build_model(SERIES), "c", source).runs
        assert np.diff(run.coordinates[0]) == pytest.approx(86400 * days)


def test_a_clock_in_single_precision():
    t = "t", np.float32(1_000_000 + np.arange(50)), {"units": "hours since 1900-01-01"}
    [run] = load_runs(
        build_model(SERIES), "c", xr.Dataset({"c": ("t", np.ones(50))}, {"t": t})
    ).runs
    assert (np.diff(run.coordinates[0]) == 3600).all()
