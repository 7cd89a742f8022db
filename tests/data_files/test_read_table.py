import io
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from credence import CredenceError
from credence.cli import data, data_rows
from credence.cli.data import read_table

CLEAN = ("1.5", "-44", "1234.25")


@pytest.fixture
def read(tmp_path):
    def read(content, column=None, scale_column=None):
        path = tmp_path / "sample"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(str(path), column, scale_column)

    return read


def workbook(*sheets):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"s{number}")
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "column", "rows"),
    [
        ("value\n1.5\n-44\n1234.25\n", None, (2, 3, 4)),
        ("1.5\n-44\n1234.25", None, (1, 2, 3)),
        ("\ufeff1.5\r\n−44\r\n\r\n1234.25\r\n", None, (1, 2, 4)),
        ("value\r1,5\r-44\r1234,25\r", None, (2, 3, 4)),
        ("1,5\n-44\n1.234,25\n", None, (1, 2, 3)),
        ('value\n"1,5"\n"-44"\n"1 234,25"\n', None, (2, 3, 4)),
        ('id,value\na,1.5\nb,-44\nc,"1,234.25"\n', None, (2, 3, 4)),
        ("id;value\na;1,5\nb;-44\nc;1234,25\n;\n", None, (2, 3, 4)),
        ("0,5;1,5\n0,7;-44\n0,9;1234,25\n", "2", (1, 2, 3)),
        ("tags,value\na;b,1.5\nc;d,-44\ne;f,1234.25\n", None, (2, 3, 4)),
        ("a|b\t1.5\nc\t-44\nd|e|f\t1234.25\n", None, (1, 2, 3)),
        ("site\tValue \nNew York\t1.5\nLe Mans\t-44\n\t1234.25\n", "VALUE", (2, 3, 4)),
        ("  id   value\n   a     1.5\n   b     -44\n   c 1234.25\n", None, (2, 3, 4)),
        ("Trial of 1882, second series\n\nid,value\na,1.5\nb,-44\nc,1234.25\n", None, (4, 5, 6)),
        ("Trial of 1882\n\nvalue\n1.5\n-44\n1234.25\n", None, (4, 5, 6)),
        ("Trial\nvalue\n1.5\n-44\n1234.25\n", "value", (3, 4, 5)),
        ("# a comment\nvalue\n1.5\n-44\n1234.25\n", None, (3, 4, 5)),
        ("Rows,3\nid,value\na,1.5\nb,-44\nc,1234.25\n", "value", (3, 4, 5)),
        ("Value\nid,value\na,1.5\nb,-44\nc,1234.25\n", "value", (3, 4, 5)),
        ("sep=;\nid;value\na;1,5\nb;-44\nc;1234,25\n", None, (3, 4, 5)),
        ('"","x"\n"1",1.5\n"2",-44\n"3",1234.25\n', None, (2, 3, 4)),
        ('note,value\n"two\nlines",1.5\nb,-44\nc,1234.25\n', None, (2, 4, 5)),
        ("kind,value\nmean,1.5\nraw,-44\nmean,1234.25\n", None, (2, 3, 4)),
        ("id,2019,2020\na,7,1.5\nb,8,-44\nc,9,1234.25\n", "2020", (2, 3, 4)),
        pytest.param(
            workbook([["Trial"], [], ["id", "x"], ["a", 1.5], ["b", "-44"], ["c", 1234.25]]), None, (4, 5, 6), id="xlsx"
        ),
    ],
)
def test_files_as_people_save_them(read, content, column, rows):
    table = read(content, column)
    assert (table.values, table.rows) == (CLEAN, rows)


@pytest.mark.parametrize(
    ("content", "column", "message"),
    [
        ("", None, "empty"),
        ("value\n", None, "no numbers"),
        ("value\n", "value", "no data follow the header in row 1"),
        ("value\nNA\n1\n2\n", None, "row 2 of 'value': 'NA' is not a finite number"),
        ("NaN\n1\n2\n", None, "row 1 .* 'NaN' is not a finite number"),
        ("<0.5\n1\n2\n", None, "row 1 .* '<0.5' is not a finite number"),
        ("value\nlost\n1\n2\n", None, "row 2 of 'value': 'lost'.*--column"),
        ("id,value\na,\nb,2\nc,3\n", None, "row 2 of 'value' is empty"),
        ("a,\nb,2\nc,3\n", "2", "row 1 of 'column 2' is empty"),
        ("value\n1.5\n2,5\n", None, "row 3 .*row 2.*different decimal marks"),
        ("value\n1,234\n987\n", None, "row 2 .* could be 1.234 or 1234"),
        ("a;b\n0,5;1.234\n0,7;987\n", "b", "row 2 .* could be 1.234 or 1234"),
        ("1,5\n2,25\n", None, "row 1 could be two numbers or one with a decimal comma"),
        ("1.5,2.5,3.5\n", None, "one number on each line"),
        ("id,value\na,1.5\nb,1,234.5\n", None, "row 3 has 3 cells where the table has 2"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n", "b", "row 3 has 2 cells"),
        ('"a" "b"\n"1" 5 6\n"2" 7 8\n', "a", "row 2 has 3 cells"),
        ("id,value\na,5\nb,2\nTotal,7\n", None, "row 4 is labelled 'Total'"),
        ("a,b\n1,2\n5,4\n", None, "choose one of 'a', 'b'"),
        ("n,value\n1,x\n2,y\n3,z\n", None, "choose one of 'n', 'value'"),
        ("a,b\n1,2\n", "c", "no column 'c'; choose from 'a', 'b'"),
        ("a,a\n1,2\n", "a", "1 or 2"),
        ('id,value\n"a,1\nb,2\n', None, "row 2 cannot be split"),
        ("x\n1\né\n".encode("cp1252"), None, "row 3 is not UTF-8"),
        ("x\n1\n".encode("utf-16-le"), None, "not UTF-8"),
        (b"PK\x03\x04 cut short", None, "not a workbook"),
        pytest.param(workbook([["x"], [1], [2], ["=A2+A3"]]), None, "row 4 of 'x': '=A2", id="uncomputed formula"),
    ],
)
def test_refusals_name_the_cause(read, content, column, message):
    with pytest.raises(CredenceError, match=message):
        read(content, column)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("Trial\n\nvalue\n1\n", "Skipped row 1 above the table ('Trial')."),
        ("value\n1\n\n2\n\n", "Skipped blank row 3."),
        ("1\n2\n", "Found no header, so row 1 is an observation."),
        ("value\n1,5\n2,5\n", "Read '1,5' as 1.5 (row 2 of 'value'), and the others likewise."),
        ("n,x\n1,5\n2,7\n3,4\n", "Read 'x', the only column with numbers but row numbers."),
        ("x\n1\n2\n4\n7\n", "Row 5 equals the sum of the rows above. It was kept; delete it if it is a total."),
        pytest.param(
            workbook([["about"]], [["x"], [1]]), "Read sheet 's1', the first with numbers, and no other.", id="xlsx"
        ),
    ],
)
def test_what_is_assumed_is_noted(read, content, note):
    assert read(content).notes == (note,)


def test_digits_are_kept_and_a_clean_file_has_no_notes(read):
    assert read("x\n0.10000000000000000000001\n1e400\n") == data.Table(
        ("0.10000000000000000000001", "1e400"), None, (2, 3), "x", ()
    )


def test_decimal_commas_in_another_column_settle_three_decimals(read):
    assert read("a;b\n0,5;1,234\n", "b").values == ("1.234",)


def test_scales(read):
    table = read("study,effect,SE\na,1.5,0.2\nb,2,1e-400\n", scale_column="se")
    assert (table.column, table.values, table.scales) == ("effect", ("1.5", "2"), ("0.2", "1e-400"))
    for scale in ("0.0", "-1", "0e5"):
        with pytest.raises(CredenceError, match=r"row 3: the scale .* is not positive"):
            read(f"x,se\n1,1\n2,{scale}\n", "x", "se")


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"1\n2\n")))
    assert read_table("-").values == ("1", "2")


def test_missing_file(tmp_path):
    with pytest.raises(CredenceError, match=r"absent\.csv: it cannot be read"):
        read_table(str(tmp_path / "absent.csv"))


def test_limits(read, monkeypatch):
    monkeypatch.setattr(data, "MAX_ROWS", 300)
    monkeypatch.setattr(data_rows, "MAX_BYTES", 1000)
    assert len(read("x\n" + "1\n" * 300).values) == 300
    with pytest.raises(CredenceError, match="more than 300 rows"):
        read("1\n" * 301)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet", "0" * 1001)
    for content in ("1" * 1001, packed.getvalue()):
        with pytest.raises(CredenceError, match="MB"):
            read(content)


@given(
    values=st.lists(st.decimals(-(10**6), 10**6, places=2).map(str), min_size=1, max_size=8),
    dialect=st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", ","), ("|", "."), (" ", ".")]),
    title=st.sampled_from(["", "Results, 2024\n\n"]),
)
def test_any_dialect_reads_back(tmp_path_factory, values, dialect, title):
    separator, mark = dialect
    path = tmp_path_factory.mktemp("dialect") / "sample"
    path.write_text(title + f"id{separator}x\n" + "".join(f"a{separator}{v.replace('.', mark)}\n" for v in values))
    assert read_table(str(path), "x").values == tuple(values)
