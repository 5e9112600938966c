import pandas as pd
import pytest

from itembank.errors import InputError
from itembank.tables import Source, read_table


def times(*cells, **options):
    text = "examinee;time\n" + "".join(f"1;{cell}\n" for cell in cells)
    return read_table(Source("marks.csv", text.encode())).times("time", **options)


@pytest.mark.parametrize(
    "cell",
    [
        "2026-03-31 18:00",
        "2026-03-31T18:00:00",
        "2026-03-31T09:00:00Z",
        "2026-03-31 11:00:00+02:00",
        "2026/3/31 18:00",
        "2026年3月31日 18:00",
        "31/03/2026 18:00",
        "31.3.26 18:00",
        "3/31/2026 6:00 PM",
        "31 Mar 2026 18:00",
        "March 31, 2026 18:00",
        "46112.75",
        "1774947600",
        "1774947600000",
        "2026/03/31 6:00:00 PM GMT+9",
        "2026/03/31 2:30:00 PM GMT+5:30",
        "Tue Mar 31 2026 05:00:00 GMT-0400 (Eastern Daylight Time)",
        "2026年3月31日(火) 18時00分",
        "2026年3月31日18時00分00秒",
        "31MAR2026:18:00:00",
        "03.31.2026 18:00",
        "２０２６-０３-３１ １８:００",
    ],
)
def test_spellings_of_one_time(cell):
    assert times(cell, zone="Asia/Tokyo")[0] == pd.Timestamp("2026-03-31 09:00Z")


def test_one_telling_date_settles_the_order_for_all():
    assert times("02/03/2026", "13/03/2026")[0].month == 3
    assert times("02/03/2026", "02/13/2026")[0].month == 2


def test_dates_that_could_swap_are_refused_until_the_user_says():
    with pytest.raises(InputError, match="row 2.*either way round"):
        times("02/03/2026", "03/04/2026")
    assert times("02/03/2026", "03/04/2026", day_first=True)[0].month == 3


def test_clock_times_on_a_run_of_days_are_one_month():
    assert set(times("11/4/2017 12:37", "11/5/2017 9:01", "11/9/2017 8:15").month) == {11}


@pytest.mark.parametrize(
    "cell", ["soon", "3", "10:15", "March", "31 Mar 14:05", "2026-13-01", "2026-13-01 6:00 PM", "2026-02-30"]
)
def test_what_is_no_date_is_refused(cell):
    with pytest.raises(InputError, match="row 3.*not a date"):
        times("2026-03-31", cell)


def test_a_missing_time_is_missing():
    assert times("2026-03-31", "NA").isna().tolist() == [False, True]


def test_a_short_year_that_could_come_first_is_refused_until_the_user_says():
    with pytest.raises(InputError, match="row 2.*the year or the day"):
        times("26/03/10", "26/03/11")
    assert times("26/03/10", "26/03/11", day_first=True).year.tolist() == [2010, 2011]
    assert times("30/12/99", "02/01/00").year.tolist() == [1999, 2000]
