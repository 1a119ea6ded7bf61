"""What every format in the catalogue must do, and what a new one gets from `recognises` and `batches` alone."""

import gzip
import hashlib
import io
import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet
import pytest
import scipy.io
from format_samples import as_arff, as_excel_xml, as_html, as_sas7bdat, labelled_file, zipped
from scipy import sparse

from eigenlens import PCA, InputError, analyze, catalogue, compress, project, scan
from eigenlens.io.formats.text import reader as text_reader
from eigenlens.io.formats.text import stream
from eigenlens.io.opening import open_file
from eigenlens.io.reader import Reader
from eigenlens.io.reading import read_table
from eigenlens.io.table import Table, concatenate
from eigenlens.options import FileOptions

# Eighths, which every format stores exactly.
VALUES = (np.random.default_rng(0).normal(size=(150, 5)) * [9, 7, 5, 3, 2] * 8).round() / 8
NAMES = list("abcde")
IDS = [f"s{row}" for row in range(len(VALUES))]
SITES = ["north", "south", "east"] * 50
COLUMNS = {"id": IDS, "site": SITES, **dict(zip(NAMES, VALUES.T.tolist(), strict=True))}
ROWS = [list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]
TOO_LITTLE = "1KB"


class Fvecs(Reader):
    """A format that writes only what it must. Each row is its length as an int32, then its numbers as float32."""

    @classmethod
    def recognises(cls, head, path):
        return head.startswith(len(NAMES).to_bytes(4, "little"))

    def batches(self, size):
        row_bytes = 4 * (1 + len(NAMES))
        with self.open() as file:
            while data := file.read(max(size // row_bytes, 1) * row_bytes):
                yield Table(self.source, NAMES, np.frombuffer(data, "<f4").reshape(-1, 1 + len(NAMES))[:, 1:].copy())


def write_fvecs(file):
    file.write(b"".join(len(row).to_bytes(4, "little") + row.astype("<f4").tobytes() for row in VALUES))


def write_excel(file):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in ROWS:
        book.active.append(row)
    book.save(file)


def annotated():
    anndata, pd = pytest.importorskip("anndata"), pytest.importorskip("pandas")
    return anndata.AnnData(sparse.csr_matrix(VALUES), pd.DataFrame({"site": SITES}, IDS), pd.DataFrame(index=NAMES))


def write_zarr(file):
    annotated().write_zarr(folder := Path(f"{file.name}.zarr"))
    stored = sorted(filter(Path.is_file, folder.rglob("*")))
    file.write(zipped({path.relative_to(folder).as_posix(): path.read_bytes() for path in stored}))


def write_zip(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("table.csv", "w") as member:
        pa.csv.write_csv(pa.table(COLUMNS), member)


WRITERS = {
    "parquet": lambda file: pa.parquet.write_table(pa.table(COLUMNS), file, row_group_size=40),
    "npy": lambda file: np.save(file, VALUES),
    "npz": lambda file: np.savez(file, values=VALUES, site=SITES),
    "excel": write_excel,
    "hdf5": lambda file: annotated().write_h5ad(file.name),
    "zarr": write_zarr,
    "matrix market": lambda file: scipy.io.mmwrite(file, sparse.coo_array(VALUES)),
    "text": lambda file: pa.csv.write_csv(pa.table(COLUMNS), file),
    "zip": write_zip,
    "feather": lambda file: pa.feather.write_feather(pa.table(COLUMNS), file, chunksize=40),
    "spss": lambda file: file.write(labelled_file("sav", COLUMNS)),
    "stata": lambda file: file.write(labelled_file("dta", COLUMNS)),
    "sas": lambda file: file.write(as_sas7bdat(COLUMNS)),
    "sas transport": lambda file: file.write(labelled_file("xport", COLUMNS)),
    "arff": lambda file: file.write(as_arff(ROWS).encode()),
    "json": lambda file: file.write(json.dumps([dict(zip(COLUMNS, row, strict=True)) for row in ROWS[1:]]).encode()),
    "excel xml": lambda file: file.write(as_excel_xml(data=ROWS).encode()),
    "html": lambda file: file.write(as_html(ROWS).encode()),
    "new": write_fvecs,
}
ONLY_WHOLE = {"npz", "excel", "matrix market", "feather", "spss", "stata", "sas", "sas transport", "arff", "json"}
ONLY_WHOLE |= {"excel xml", "html", "zarr"}
NEED_AN_EXTRA = ["hdf5", "zarr"]
EVERY_FORMAT = [*catalogue.FORMATS, "new"]
STREAMED = [name for name in EVERY_FORMAT if name not in ONLY_WHOLE]


@pytest.fixture(autouse=True)
def small_blocks_and_a_new_format(monkeypatch):
    monkeypatch.setitem(catalogue.FORMATS, "new", f"{__name__}:Fvecs")
    monkeypatch.setattr(stream, "HEAD_BYTES", 1000)
    monkeypatch.setattr(stream, "TAIL_BYTES", 100)
    monkeypatch.setattr(text_reader, "BLOCK_BYTES", 700)


@pytest.fixture
def path(name, tmp_path):
    """The sample of a format, under a name that does not give it away."""
    assert name in WRITERS, f"Add a writer of a sample file for the format {name!r}."
    with open(tmp_path / "sample", "wb") as file:
        WRITERS[name](file)
    return tmp_path / "sample"


def dense(numbers):
    return numbers.toarray() if sparse.issparse(numbers) else numbers


def contents(table):
    if table is None:
        return None
    texts = {name: cells.tolist() for name, cells in table.texts.items()}
    numbers = type(table.numbers), table.numbers.dtype, dense(table.numbers).tolist()
    return table.names, numbers, texts, table.format, table.is_matrix, table.hint, contents(table.row_facts)


def refusal(call, *arguments, **options):
    with pytest.raises(InputError) as caught:
        call(*arguments, **options)
    return str(caught.value)


def refusals(path):
    """Held, streamed and scanned."""
    return [
        refusal(analyze, path),
        refusal(analyze, path, memory=TOO_LITTLE),
        refusal(lambda: PCA(1).fit(scan(path))),
    ]


@pytest.mark.parametrize("name", EVERY_FORMAT)
def test_a_sample_is_read_whole_by_its_own_reader(name, path):
    home, reader = catalogue.FORMATS[name], type(open_file(path, FileOptions()))
    assert home == f"{reader.__module__}:{reader.__name__}"
    table = read_table(path)
    np.testing.assert_array_equal(dense(table.numbers), VALUES)
    assert (table.paths, table.sha256) == ((path,), hashlib.sha256(path.read_bytes()).hexdigest())


@pytest.mark.parametrize("size", [1, 999, 10**9])
@pytest.mark.parametrize("name", EVERY_FORMAT)
def test_batches_of_any_size_make_the_whole_table(path, size):
    reader = open_file(path, FileOptions())
    whole = open_file(path, FileOptions()).read()
    assert contents(concatenate(reader.checked_batches(size))) == contents(whole)
    assert (reader.n_rows, reader.blank.n_rows) == (len(VALUES), 0)
    assert (reader.blank.names, reader.blank.slots, reader.dtype) == (whole.names, whole.slots, whole.numbers.dtype)


@pytest.mark.parametrize("name", EVERY_FORMAT)
def test_gzip_and_standard_input_change_nothing(path, monkeypatch):
    expected, plain = contents(read_table(path)), path.read_bytes()
    path.write_bytes(gzip.compress(plain))
    assert contents(read_table(path)) == expected
    for piped in plain, path.read_bytes():
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
        table = read_table("-")
        assert (contents(table), table.paths, table.sha256) == (expected, (), hashlib.sha256(piped).hexdigest())


@pytest.mark.parametrize("name", STREAMED)
def test_pieces_hold_the_columns_asked_for_and_load_in_another_process(path):
    reader = open_file(path, FileOptions())
    pieces = pickle.loads(pickle.dumps(list(reader.pieces([reader.numeric[3], reader.numeric[0]], 999))))
    parts = [dense(piece.load()) for piece in pieces]
    assert [piece.rows for piece in pieces] == list(map(len, parts)) and len(parts) > 1
    np.testing.assert_array_equal(np.vstack(parts), VALUES[:, [3, 0]])
    assert len(VALUES) / 2 < reader.extent.rows < 2 * len(VALUES)


@pytest.mark.parametrize("name", STREAMED)
def test_every_entry_point_streams_it(path):
    variances = np.linalg.eigvalsh(np.cov(VALUES.T))[:-3:-1]
    np.testing.assert_allclose(PCA(2).fit(scan(path, memory="1MB")).explained_variance_, variances, rtol=1e-4)
    held, streamed = (analyze(path, k=2, scale="none", memory=memory) for memory in (None, TOO_LITTLE))
    assert "streamed" in [finding.code for finding in streamed.findings]
    np.testing.assert_allclose(np.var(np.asarray(held.scores), axis=0, ddof=1), variances, rtol=1e-4)
    for other in streamed, project(held, path, memory=TOO_LITTLE):
        np.testing.assert_allclose(np.asarray(other.scores), np.asarray(held.scores), atol=1e-3)
    np.testing.assert_allclose(compress(path, recall=0.5).vectors, compress(VALUES, recall=0.5).vectors, atol=1e-3)


@pytest.mark.parametrize("name", sorted(ONLY_WHOLE))
def test_what_cannot_stream_is_held_or_refused(path):
    assert len(analyze(path, memory=TOO_LITTLE).scores) == len(VALUES)
    assert "cannot be read in pieces" in refusal(scan, path)


@pytest.mark.parametrize("name", EVERY_FORMAT)
def test_a_file_cut_short_is_refused_in_the_same_words(name, path):
    whole = path.read_bytes()
    # Text cut at the end of a line is a whole table.
    path.write_bytes(whole[: whole.rindex(b"north") - 2 if name in ("text", "arff") else 2 * len(whole) // 3 + 1])
    held, streamed, scanned = refusals(path)
    assert held.startswith(str(path)) and "again" in held
    assert streamed == held
    assert "cannot be read in pieces" in scanned if name in ONLY_WHOLE else scanned == held


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda file: None, "is empty"),
        (lambda file: file.write(b"a,b\n"), "has no rows"),
        (lambda file: np.save(file, VALUES[:0]), "has no rows"),
        (lambda file: pa.parquet.write_table(pa.table(COLUMNS)[:0], file), "has no rows"),
        (lambda file: np.save(file, VALUES.astype(object)), "pickled"),
        (lambda file: np.save(file, VALUES[:, 0]), "has shape (150,)"),
        (lambda file: file.write(gzip.compress(b"RDX3\nX\n" + bytes(99))), "is R data"),
        (lambda file: file.write(b"%PDF-1.7\n" + b"1 0 obj\n" * 999), "is a PDF"),
        (lambda file: file.write(bytes(range(32)) * 99), "is a binary file"),
        (lambda file: pytest.importorskip("h5py").File(file.name, "w").close(), "not AnnData"),
    ],
)
def test_what_is_no_table_is_refused_in_the_same_words(write, message, tmp_path):
    if message == "not AnnData":
        pytest.importorskip("anndata")
    with open(tmp_path / "sample", "wb") as file:
        write(file)
    (only,) = set(refusals(tmp_path / "sample"))
    assert message in only


def test_a_new_sparse_format_stays_sparse(tmp_path, monkeypatch):
    class SparseFvecs(Fvecs):
        def batches(self, size):
            return (Table(self.source, NAMES, sparse.csr_array(table.numbers)) for table in super().batches(size))

    monkeypatch.setitem(globals(), "Fvecs", SparseFvecs)
    with open(tmp_path / "sample", "wb") as file:
        write_fvecs(file)
    source = scan(tmp_path / "sample", memory="100KB")
    assert source.entries and all(sparse.issparse(piece.load()) for piece in source.pieces())
    np.testing.assert_allclose(PCA(2).fit_transform(source), PCA(2).fit_transform(VALUES), atol=1e-3)


@pytest.mark.parametrize("name", ["text"])
def test_reading_text_imports_no_other_formats_library(path):
    code = "import sys; from eigenlens.io.reading import read_table; read_table(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    libraries = {"pyarrow", "scipy.io", "pandas", "h5py", "anndata", "python_calamine", "pyreadstat"}
    assert not libraries.intersection(modules)


@pytest.mark.parametrize("name", [name for name in catalogue.FORMATS if name not in NEED_AN_EXTRA])
def test_a_plain_install_analyses_it(plain_command, name, path, tmp_path):
    for limit in [[], ["--memory", TOO_LITTLE]] if name in STREAMED else [[]]:
        subprocess.run([*plain_command, path, "--scale", "none", "-o", tmp_path / "out", *limit], check=True)
        summary = json.loads((tmp_path / "out" / "summary.json").read_text(encoding="utf-8"))
        assert summary["eigenvalues"][0] == pytest.approx(np.linalg.eigvalsh(np.cov(VALUES.T))[-1], rel=1e-5)
        assert (tmp_path / "out" / "report.html").exists()


@pytest.mark.parametrize("name", NEED_AN_EXTRA)
def test_a_plain_install_names_the_extra_that_it_lacks(plain_command, name, path):
    ran = subprocess.run([*plain_command, path, "--lang", "en"], capture_output=True, text=True)
    assert ran.returncode == 2 and "[h5ad]" in ran.stderr
