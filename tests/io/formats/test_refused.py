"""A known format that is not read is named."""

import gzip
import io
import pickle
import sqlite3
import tarfile
from contextlib import closing

import pytest
import scipy.io
from format_samples import zipped
from PIL import Image
from reading_cases import VALUES, load, saved

from eigenlens import InputError


def write_sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("create table t (a)")


def write_tar(path):
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("t.csv"), io.BytesIO())


def write_netcdf(path):
    with scipy.io.netcdf_file(path, "w") as file:
        file.createDimension("time", 3)


def image(kind):
    return lambda path: Image.new("L", (9, 9)).save(path, kind)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (write_sqlite, "SQLite"),
        (write_tar, "tar archive"),
        (write_netcdf, "NetCDF"),
        (lambda path: scipy.io.savemat(str(path), {"x": VALUES}, appendmat=False), "MATLAB"),
        *((image(kind), "an image") for kind in ("png", "jpeg", "gif", "tiff", "bmp")),
        *((pickle.dumps(VALUES, protocol), "pickle") for protocol in (2, 3, 4, 5)),
        (gzip.compress(gzip.compress(b"a,b\n1,2\n")), "compressed twice"),
        (b"##fileformat=VCFv4.2\n#CHROM\tPOS\n", "VCF"),
        (b"\x6c\x1b\x01\xff\xfe", "PLINK"),
        (b"FCS3.1         256", "flow cytometry"),
        (b'<?xml version="1.0"?>\n<indexedmzML xmlns="x">', "mzML"),
        (b'<?xml version="1.0"?>\n<records><a>1</a></records>', "is XML"),
        (b"7z\xbc\xaf\x27\x1c", "7z"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "Word document"),
        (zipped({"Index/Document.iwa": ""}), "Numbers"),
        (zipped({"archive/data.pkl": ""}), "PyTorch"),
        (zipped({"d/matrix.mtx": "", "d/barcodes.tsv": ""}), "10x folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_it_is_named(tmp_path, content, name):
    path = tmp_path / "sample"
    content(path) if callable(content) else path.write_bytes(content)
    with pytest.raises(InputError, match=name):
        load(path)


@pytest.mark.parametrize("first", ["BMI", "CDF", "ORC", "FCS", "MATLAB", "BZh1", "Obj", "BAM", "0", "X", "MM", "<5 mm"])
@pytest.mark.parametrize("delimiter", ",\t")
def test_no_header_is_taken_for_the_mark_of_a_format(tmp_path, first, delimiter):
    text = f"{first},b\n1.5,2\n3.5,5\n4.5,1\n".replace(",", delimiter)
    assert load(saved(tmp_path, text), header=1).feature_names == [first, "b"]
