import io
import logging

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from bo_tuner import InputError
from bo_tuner.config.loader import load_config
from bo_tuner.datasets import table_file
from bo_tuner.datasets.source import simulation_table
from bo_tuner.system import log

STUDY = """
parameters:
  hip_gain: {min: 0, max: 10}
  window: {min: 1, max: 4, type: int}
  mode: {choices: [soft, stiff]}
  ki: 0.5
simulation: {dataset: sims.csv}
"""
CLEAN = (
    "hip_gain,window,mode,cost,fell,max_tilt\n2.5,1,soft,0.001,false,0.25\n10,4,stiff,,true,1.5\n0,2,soft,3,false,0.5\n"
)


@pytest.fixture
def read(tmp_path):
    def read(content, *overrides):
        (tmp_path / "study.yaml").write_text(STUDY)
        (tmp_path / "sims.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return simulation_table(load_config(tmp_path / "study.yaml", overrides))

    return read


def parquet(text):
    sink = io.BytesIO()
    pq.write_table(pyarrow.csv.read_csv(pa.BufferReader(text.encode())), sink)
    return sink.getvalue()


def with_column(header, *cells):
    return "".join(f"{line},{cell}\n" for line, cell in zip(CLEAN.splitlines(), (header, *cells), strict=True))


SAME = {
    "clean": CLEAN,
    "parquet": parquet(CLEAN),
    "byte-order mark and Windows line ends": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "UTF-16, as PowerShell and Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "a byte-order mark, and a note that is not UTF-8": b"\xef\xbb\xbf"
    + with_column("note", "\xfc", "", "").encode("cp1252"),
    "a note in Shift JIS": with_column("note", "\u3001\u65e5", "", "").encode("sjis"),
    "bars, and another delimiter in a header": with_column("notes; other", "a", "b", "c").replace(",", "|"),
    "exponent": CLEAN.replace("0.001", "1e-3"),
    "quoted": CLEAN.replace("2.5", '"2.5"').replace("cost", '"cost"'),
    "other case and spaces": CLEAN.replace("hip_gain", " Hip Gain ")
    .replace("max_tilt", "MAX TILT")
    .replace("sof", "Sof"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "numpy.savetxt": "# " + CLEAN.replace(",,", ",nan,").replace(",", " "),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n"),
    "title": "Sweep of window and mode, by cost\n\n" + CLEAN,
    "TRUE": CLEAN.replace("true", "TRUE").replace("false", "False"),
    "1 and 0": CLEAN.replace("true", "1").replace("false", "0.0"),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "a column of notes, not in UTF-8": with_column("note", '"slow,\nthen fast"', "gr\xfcn", "").encode("latin-1"),
    "an index column": with_column("Unnamed: 0", 0, 1, 2),
    "the fixed parameter": with_column("ki", 0.5, 0.5, 0.5),
    "a repeated header": CLEAN.replace("10,4", CLEAN.splitlines()[0] + "\n10,4"),
    "a whole number as a float": CLEAN.replace(",4,", ",4.0,"),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, content):
    table = read(content)
    np.testing.assert_array_equal(table.points, [[0.25, 0.125, 0.25], [1, 0.875, 0.75], [0, 0.375, 0.25]])
    np.testing.assert_array_equal(table.cost, [0.001, np.nan, 3])
    assert table.fell.tolist() == [False, True, False]
    assert {name: values.tolist() for name, values in table.features.items()} == {"max_tilt": [0.25, 1.5, 0.5]}


REFUSED = [
    (
        CLEAN.replace("window", "windw"),
        "no column 'window', which is a parameter of .*study.yaml. Did you mean 'windw'",
    ),
    (with_column("COST", 1, 2, 3), "columns 4 and 7 are both called 'cost'"),
    (CLEAN.replace("2.5", "2.5 Nm"), "sims.csv:2: column 'hip_gain': '2.5 Nm' is not a plain number"),
    (CLEAN.replace("0.5\n", "O.5\n"), "sims.csv:4: column 'max_tilt': 'O.5' is not a plain number"),
    (CLEAN.replace(",3,", ",,"), "sims.csv:4: column 'cost': no value: this row did not fall"),
    (parquet(CLEAN.replace(",3,", ",inf,")), "sims.csv: row 3: column 'cost': inf: this row did not fall"),
    (CLEAN.replace("true", "2"), "sims.csv:3: column 'fell': 2: write true or false"),
    (CLEAN.replace("true", ""), "sims.csv:3: column 'fell': no value"),
    (CLEAN.replace("stiff", "hard"), r"sims.csv:3: column 'mode': 'hard' is not among \['soft', 'stiff'\]"),
    (CLEAN.replace(",4,", ",3.5,"), "sims.csv:3: column 'window': 3.5: this parameter takes whole numbers"),
    (CLEAN.replace(",3,", ',"1,234",'), "sims.csv:4: .* comma in '1,234' may mark decimals or thousands, beside '2.5'"),
    ("hip_gain;window;mode;cost\n1;1;soft;1,234\n2;1;soft;5\n", "comma in '1,234' may mark decimals or thousands"),
    (CLEAN.replace("2.5", "2,5"), "sims.csv:2: 7 cells, but the header has 6; a decimal comma needs quotes"),
    (CLEAN[:-12], "sims.csv:4: 4 cells, but the header has 6"),
    (with_column("ki", 0.5, 0.7, 0.5), "sims.csv:3: column 'ki': 0.7: the study fixes ki at 0.5"),
    (CLEAN.replace("2.5", "250").replace("10,", "900,"), "hip_gain runs from 0 to 900, and its bounds are 0 to 10"),
    ("hip_gain,window,mode\n1,1,soft\n2,2,soft\n", "no results: it needs a column 'cost', 'fell' or a feature"),
    (CLEAN.splitlines()[0], "needs two rows or more"),
    ("\n", "the file is empty"),
    (b"PK\3\4\0\0" + bytes(range(256)), "a workbook or another binary file; save it as CSV"),
    (parquet(CLEAN)[:-20], "not a readable Parquet file"),
    ("x" * 3 * table_file.LONGEST_LINE, "a line is longer than the limit"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=range(len(REFUSED)))
def test_a_wrong_or_ambiguous_file_is_refused_with_the_place_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_rows_outside_narrowed_bounds_are_left_out_and_counted(read, monkeypatch):
    warnings = []
    monkeypatch.setattr(log, "handlers", [handler := logging.Handler(logging.WARNING)])
    handler.emit = lambda record: warnings.append(record.getMessage())
    assert read(CLEAN, "parameters.hip_gain.max=5").points[:, 0].tolist() == [0.5, 0]
    assert "1 of 3 rows, the first in line 3, lie outside the bounds and are left out" in warnings[0]


def test_listed_features_keep_their_spelling_and_other_columns_are_not_read(read):
    table = read(with_column("run", 1, "x", 3), "simulation.features=[Max_Tilt]")
    assert list(table.features) == list(table.summaries) == ["Max_Tilt"]


def test_parameters_that_differ_only_in_case_each_get_their_own_column(read):
    table = read("kp,Kp,cost\n0,1,5\n0.5,0,6\n", "parameters={Kp: {min: 0, max: 1}, kp: {min: 0, max: 1}}")
    assert table.points.tolist() == [[1, 0], [0, 0.5]]


@pytest.mark.parametrize("content", [CLEAN, parquet(CLEAN)], ids=["csv", "parquet"])
def test_too_many_rows_are_refused_before_any_is_read(read, monkeypatch, content):
    monkeypatch.setattr(table_file, "MAX_DATASET_ROWS", 2)
    with pytest.raises(InputError, match="3 rows are more than the limit of 2"):
        read(content)


def test_lines_are_numbered_right_across_chunks(read, monkeypatch):
    monkeypatch.setattr(table_file, "CELLS_PER_CHUNK", 12)
    with pytest.raises(InputError, match="sims.csv:7: column 'hip_gain'"):
        read(f"title\n{CLEAN}\n?,1,soft,1,false,1\n")


def test_a_choice_is_found_in_the_encoding_of_a_western_spreadsheet(read):
    content = CLEAN.replace("soft", "gr\xfcn").encode("cp1252")
    assert read(content, "parameters.mode={choices: [gr\xfcn, stiff]}").points[:, 2].tolist() == [0.25, 0.75, 0.25]


def test_columns_map_another_tools_export(read):
    exported = (
        "number,Reward (total),params_hip.gain,window,Mode used,success,seed,max_tilt\n"
        "0,-0.001,2.5,1,soft,true,7,0.25\n1,,10,4,stiff,false,8,1.5\n2,-3,0,2,soft,true,9,0.5\n"
    )
    columns = "{hip_gain: params_hip.gain, mode: Mode used, cost: '-`Reward (total)`', fell: not success}"
    assert read(exported, f"simulation.columns={columns}").content_hash() == read(CLEAN).content_hash()
    with pytest.raises(InputError, match="If 'params_hip.gain' is that, say so in simulation.columns"):
        read(exported)
    with pytest.raises(InputError, match="simulation.columns: cost: there is no column 'max_tlt'. Did you mean"):
        read(CLEAN, "simulation.columns={cost: 2 * max_tlt}")
