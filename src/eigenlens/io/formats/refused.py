"""Kinds of file that are recognised only to say why they are not read."""

import re

_EXPORT = "Save its table as CSV or xlsx"
_UNPACK = "Unpack it, and name the file to read"
_GENOTYPES = "Give it by its name to eigenlens DATA or analyze, with no other --recipe, or export a table with plink2"

# A pattern for the first bytes, and what to say. None may match a header that someone could type.
_REFUSED = {
    rb"RD[XAB][23]\n|X\n\0\0|A\n[23]\n\d{6}\n": "is R data. In R, load it and save the table with write.csv",
    rb"MATLAB \d\.\d MAT-file": "is a MATLAB file. In MATLAB, load it and save the table with writematrix",
    rb"# Created by Octave.{0,200}# name: |Octave-1-[LB]": "is an Octave file. Save the table with csvwrite",
    rb"\x80[\x02\x03][\]}(c]|\x80[\x04\x05]\x95": (
        "is a Python pickle, which could run code if it were opened. In Python, save the table as Parquet or .npy"
    ),
    rb"SQLite format 3\0": 'is an SQLite database. Export a table: sqlite3 -header -csv FILE "select * from TABLE"',
    rb".{8}DUCK.\0\0\0": "is a DuckDB database. Export a table: COPY name TO 'name.parquet'",
    rb"\0\x01\0\0Standard (Jet|ACE) DB": f"is an Access database. {_EXPORT}",
    rb"[\x03\x30\x83].[\x01-\x0c][\x01-\x1f].{8}\0\0": f"is a dBASE table. Open it in a spreadsheet. {_EXPORT}",
    rb"FEA1\0\0\0\0": "is a Feather file of version 1. Save it again with a recent Arrow, or as Parquet",
    rb"ORC[\0-\x08\n\x0b-\x1f].{0,99}\0": "is an ORC file. Save it as Parquet",
    rb"Obj\x01": "is an Avro file. Save it as Parquet",
    rb'.{4}\0\0\0\0\{"': "is a safetensors file. Save the array with numpy.save",
    rb"CDF[\x01\x02\x05]": "is a NetCDF file. In Python, open it with xarray and pass a 2-D variable to analyze",
    rb"\x0e\x03\x13\x01": "is an HDF4 file. Save the array as CSV or .npy",
    rb"SIMPLE  = +T": "is a FITS file. Save its table as CSV or its array as .npy, for example with astropy",
    rb"FCS[1-4]\.\d {4}": "is flow cytometry data (FCS). Export its events as CSV",
    rb"##fileformat=VCF|BCF\x02": f"is a VCF or BCF file of variants. {_GENOTYPES}",
    rb"\x6c\x1b[\0-\x04\x10\x11]": f"is a PLINK .bed or .pgen file. {_GENOTYPES}",
    rb"(\S+[ \t]){6}(?=[0 \t]{0,40}[ACGT])([ACGT0][ \t]){40}": "is a PLINK .ped file. Convert it with plink --make-bed",
    rb"\s*\d+\r?\n[A-Za-z]\S*[ \t]*\r?\n\S+[ \t]+\d[\d.e-]*[ \t]*\r?\n": (
        "is a triangle of distances in PHYLIP's format. Save it as a square table with the names above it too"
    ),
    rb"BAM\x01|CRAM[\x02-\x04]|@[^\n]+\n[ACGTN]{20,}\r?\n\+|>[^\n]+\n[A-Z]{40,}\r?\n": (
        "holds sequences or reads, not a table. Count them for each sample first, for example with featureCounts"
    ),
    rb"##TITLE ?=.{0,500}##JCAMP": "is a JCAMP-DX spectrum. Export the spectra as one CSV table",
    rb".{0,200}SPSS PORT FILE": "is an SPSS portable file. In SPSS or PSPP, save it as .sav",
    rb".{36}ENCRYPTEDSAV|.{8}ENCRYPTEDSAV": "is an SPSS file with a password. In SPSS, save it without one",
    rb"\*\*COMPRESSED\*\* ": "is a SAS CPORT file. In SAS, load it with PROC CIMPORT and give the .sas7bdat file",
    rb"\0{12}\xc2\xea\x81\x63": "is a SAS catalogue of formats, with no data. Give the .sas7bdat file",
    rb"7z\xbc\xaf": f"is a 7z archive. {_UNPACK}",
    rb"Rar!\x1a": f"is a RAR archive. {_UNPACK}",
    rb".{257}ustar(\x0000|  \0)": f"is a tar archive. {_UNPACK}",
    rb"\x04\x22\x4d\x18|\x1f\x9d": "is compressed with lz4 or compress. Unpack it first",
    rb"\x1f\x8b|BZh[1-9]1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd": "is compressed twice. Unpack it first",
    rb"%PDF-": f"is a PDF document. {_EXPORT}",
    rb"\{\\rtf": f"is an RTF document. {_EXPORT}",
    rb"(From: |MIME-Version: ).{0,999}multipart/related": f"is a web archive (MHTML). Open it in Excel. {_EXPORT}",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF.{4}WEBP|BM.{4}\0{4}|.{4}ftyp(hei[cx]|avif)": (
        "is an image, not a table. For a folder of faces, use eigenlens faces. Save other images as one .npy stack"
    ),
    rb"\0\x05\x16\x07": "holds only what macOS notes about another file. Give the file whose name has no ._ in front",
    rb"version https://git-lfs": "is a Git LFS pointer, not the data. Fetch the data with git lfs pull",
    rb"<\?xml.{0,999}<(indexedmzML|mzML|mzXML)\b": (
        "holds raw mass spectra (mzML or mzXML). Make a table of peaks first, for example with MZmine or XCMS"
    ),
    rb"(\xef\xbb\xbf)?\s*<(\?xml|!DOCTYPE|svg\b)": f"is XML, not a table. {_EXPORT}",
}

# Documents that are zip archives, each told by one of its members.
_REFUSED_ARCHIVES = {
    r"word/document\.xml": f"is a Word document. {_EXPORT}",
    r"ppt/presentation\.xml": f"is a PowerPoint presentation. {_EXPORT}",
    r"(.*/)?Index/Document\.iwa": "is a Numbers, Pages or Keynote document. Export its table as CSV or xlsx",
    r"[^/]+/data\.pkl": "is a PyTorch file, which could run code if it were opened. Save the array with numpy.save",
    r"(.*/)?[^/]*barcodes\.tsv(\.gz)?": "holds a 10x folder. Unpack it, and name the folder",
}


def refusal(head: bytes) -> str | None:
    """What a file that starts with these bytes is, and what to do about it. None if it is no kind in the list."""
    return next((problem for start, problem in _REFUSED.items() if re.match(start, head, re.DOTALL)), None)


def archive_refusal(members: list[str]) -> str | None:
    """The same for a zip archive with these members."""
    for pattern, problem in _REFUSED_ARCHIVES.items():
        if any(re.fullmatch(pattern, member) for member in members):
            return problem
    return None
