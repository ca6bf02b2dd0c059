import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lambnode.errors import InputError
from lambnode.features import file_features
from lambnode.records import read_traces

TIMES_US = np.arange(-20, 480, 0.5)


def table(header, form, burst, time_scale=1e-6, volt_scale=1.0):
    rows = enumerate(zip(TIMES_US * time_scale, burst(TIMES_US) * volt_scale, strict=True))
    return header + "".join(form.format(n=n, t=t, v=v) + "\n" for n, (t, v) in rows)


def read(tmp_path, text, *arguments, encoding="utf-8"):
    path = tmp_path / f"{hash(text)}.csv"
    path.write_bytes(text.encode(encoding))
    return read_traces(path, *arguments)


@pytest.mark.parametrize(
    ("header", "form", "time_scale", "volt_scale"),
    [
        ("time,rx\n", "{t:.6e},{v:.6e}", 1e-6, 1),
        ("", "{t:.6e} {v:.6e}", 1e-6, 1),
        ("# time_s rx_v\n", "  {t:.6e}   {v:.6e} ", 1e-6, 1),
        ("Time (us) Signal (mV)\n", "{t} {v}", 1, 1e3),
        ('Run "7\n\nModel,MSO44\nGain,20\nTIME,CH1\n', "{t:.6e},{v:.6e}", 1e-6, 1),
        ("Time\tChannel A\n(ms)\t(mV)\n\n", "{t:.6f}\t{v:.6f}", 1e-3, 1e3),
        ("\ufeffZeit [µs];Signal [µV]\n", "{t:.2f};{v:.2f};", 1, 1e6),
        ("rx_mv,time_ns\n", '"{v:.6f}","{t:.0f}"', 1e3, 1e3),
        ("x-axis,2\nsecond,Volt\n", "{t:+.6E},{v:+.6E}", 1e-6, 1),
        (",time_us,rx\n", "{n},{t},{v}", 1, 1),
        ("X,CH1,Start,Increment,\nSequence,Volt,-2e-05,5e-07\n", "{n},{v},", 1, 1),
        ("CH1V,t0 =-2e-05, tInc = 5e-07,\n", "{v},,", 1, 1),
        ("Sample rate: 2 MHz\nt0: -20 us\nrx\n", "{v}", 1, 1),
        ("Sample Rate (kHz),2000\ntime,rx\n", "{t},{v}", 1, 1),
        ("Horizontal Units,us\nVertical Units,mV\n", ",,,{t},{v},", 1, 1e3),
        ("LECROY,1,Waveform\nSegments,1,SegmentSize,1000\nTime,Ampl\n", "{t},{v}", 1e-6, 1),
    ],
)
def test_every_shape_gives_the_plain_files_result(
    tmp_path, burst, header, form, time_scale, volt_scale
):
    text = table(header, form, burst, time_scale, volt_scale)
    if ";" in form:
        text = text.replace(".", ",")
    (trace,) = read(tmp_path, text)
    assert (trace.sample_rate_hz, trace.start_us) == pytest.approx((2e6, -20))
    assert trace.values_v == pytest.approx(burst(TIMES_US), abs=1e-7)


def test_a_windows_micro_sign_and_a_time_of_zero(tmp_path):
    text = "time (µs),rx\n-5.0e-01,1\n0.0e+00,2\n5.0e-01,3\n"
    (trace,) = read(tmp_path, text, encoding="cp1252")
    assert (trace.sample_rate_hz, trace.start_us, list(trace.values_v)) == (2e6, -0.5, [1, 2, 3])


def test_empty_first_cells_move_the_start(tmp_path, burst):
    text = table("x-axis,1\nsecond,Volt\n-21e-6,\n-20.5e-6,\n", "{t},{v}", burst)
    (trace,) = read(tmp_path, text)
    assert trace.start_us == pytest.approx(-20) and len(trace.values_v) == len(TIMES_US)


def test_rounded_times_give_the_true_rate(tmp_path):
    text = "time_us,rx\n" + "".join(f"{0.256 * n:.1f},0\n" for n in range(2000))
    assert read(tmp_path, text)[0].sample_rate_hz == pytest.approx(3906250, rel=2e-6)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows[:380] + rows[381:], "gap in the time column.* row 381"),
        (lambda rows: [*rows[:700], "\n", *rows[720:]], "jumps by 10.5 us at row 702"),
        (lambda rows: rows[:9] + rows[8:], "jumps by 0 us at row 10"),
        (lambda rows: [*rows[:900], "429.5,NaN\n", *rows[901:]], "'rx' is .*NaN.* row 901"),
        (lambda rows: [*rows[:900], "429.5,\n", *rows[901:]], "'rx' is empty.* row 901"),
        (lambda rows: [*rows[:900], "429.5,9.9E+37\n", *rows[901:]], "over range.* row 901"),
        (lambda rows: [rows[0], "-20,n/a\n", *rows[2:]], "row 2 "),
        (lambda rows: [*rows[:900], "429"], "row 901 .*cut short"),
        (lambda rows: ["Record Length,1000\n", *rows[:900]], "declares 1000 samples"),
        (lambda rows: [row.replace("\n", " V\n") for row in rows], "units only in the header"),
        (lambda rows: rows[:1], "no columns of plain numbers"),
        (lambda rows: [], "empty"),
        (lambda rows: ["time,rx\n", *rows[1:]], "ambiguous.* 2000000 Hz if us"),
        (lambda rows: [row.partition(",")[2] for row in rows], "no time column or sampling rate"),
    ],
)
def test_a_bad_file_is_refused_with_its_row(tmp_path, burst, change, cause):
    rows = table("time_us,rx\n", "{t},{v:.6f}", burst, 1).splitlines(keepends=True)
    with pytest.raises(InputError, match=cause):
        read(tmp_path, "".join(change(rows)))


def test_a_given_rate_settles_what_the_file_leaves_open(tmp_path, burst):
    assert read(tmp_path, table("time,rx\n", "{t},{v}", burst, 1), None, 2e6)[0].start_us == -20
    assert read(tmp_path, table("", "{n},{v}", burst), None, 3e6)[0].sample_rate_hz == 3e6
    with pytest.raises(InputError, match=r"states 2000000 Hz .* not 1000000 Hz"):
        read(tmp_path, table("time_us,rx\n", "{t},{v}", burst, 1), None, 1e6)


def test_channels_by_any_spelling_and_the_choices(tmp_path, burst):
    text = table("t,Channel 1 (V),Channel 2 (mV)\n", "{t},nan,{v}", burst)
    for spelling in ("Channel 2 (mV)", "channel_2", "CHANNEL 2 (V)"):
        assert read(tmp_path, text, spelling)[0].name == "Channel 2 (mV)"
    with pytest.raises(InputError, match=r"no channel 'rx'.*'Channel 1 \(V\)', 'Channel 2"):
        read(tmp_path, text, "rx")


@settings(max_examples=60)
@given(
    st.lists(st.floats(-100, 100), min_size=3, max_size=30),
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", ".")]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.sampled_from(["", "A title", "Gain: 20 dB", "Date;2026-01-05"]),
)
def test_any_dialect_keeps_the_values(tmp_path_factory, values, marks, end, title):
    separator, decimal = marks
    rows = [f"{n / 2}{separator}{value}".replace(".", decimal) for n, value in enumerate(values)]
    text = end.join([title, f"time_us{separator}rx", *rows])
    (trace,) = read(tmp_path_factory.mktemp("dialect"), text)
    assert (list(trace.values_v), trace.sample_rate_hz) == (values, 2e6)


@settings(max_examples=100)
@given(st.text('0123456789.,;\t\n "-etimusx_', max_size=80))
def test_any_text_gives_finite_traces_or_a_message(tmp_path_factory, text):
    try:
        traces = read(tmp_path_factory.mktemp("noise"), text)
    except InputError as error:
        assert ".csv: " in str(error)
    else:
        assert all(np.isfinite(each.values_v).all() and each.sample_rate_hz > 0 for each in traces)


def test_the_generated_exports_give_their_expected_features(shared_data):
    folder = shared_data / "instrument-files" / "generated"
    rows = list(csv.DictReader((folder / "expected.csv").read_text().splitlines()))
    assert len(rows) >= 8
    for row in rows:
        arguments = {"channel": row["channel"], "carrier_khz": float(row["carrier_khz"])}
        if row["max_v"].startswith("refuse: "):
            with pytest.raises(InputError, match=row["max_v"].removeprefix("refuse: ")):
                list(file_features(folder / row["file"], **arguments))
            continue
        (found,) = file_features(folder / row["file"], **arguments)
        assert found.max_v == pytest.approx(float(row["max_v"]), rel=0.02)
        assert found.tmax_us == pytest.approx(float(row["tmax_us"]), abs=1)


@pytest.mark.parametrize(
    ("file", "channels", "name", "samples", "rate_hz", "start_us", "first"),
    [
        ("rigol_DS1054Z-A.csv", 4, "CH4", 1200, 2e9, -0.3, 0),
        ("rigol_DS1102E-B.csv", 1, "CH1", 600, 5e7, -6, 4.4),
        ("rigol_DS4024-A.csv", 2, "CH2", 1356, 5e5, -1356, 0.00625),
        ("ni_short.lvm", 2, "Response (Trigger)", 10, 25600, 0, 1.204792),
        ("ni_multi_time_column.lvm", 2, "Acceleration", 3, 51200, 0, 0.532608),
        ("ni_raw1.tdms", 7, "Seventh Cha", 2000, 5e4, 0, 5.043184),
    ],
)
def test_files_as_instruments_wrote_them(
    shared_data, file, channels, name, samples, rate_hz, start_us, first
):
    traces = read_traces(shared_data / "instrument-files" / "public" / file)
    last = traces[-1]
    assert (len(traces), last.name, len(last.values_v)) == (channels, name, samples)
    found = (last.sample_rate_hz, last.start_us, last.values_v[0])
    assert found == pytest.approx((rate_hz, start_us, first))
