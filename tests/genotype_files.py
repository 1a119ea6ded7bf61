"""Simulated genotypes, written in each format by code that shares nothing with the readers."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Cohort:
    """`copies` has a row a person, with NaN for a missing call. A variant is (chromosome, name, place, ALT, REF)."""

    copies: np.ndarray
    families: list
    ids: list
    variants: list

    def of_people(self, rows):
        rows = np.arange(len(self.ids))[rows]
        return Cohort(self.copies[rows], [self.families[i] for i in rows], [self.ids[i] for i in rows], self.variants)

    def of_variants(self, columns):
        columns = np.arange(len(self.variants))[columns]
        return replace(self, copies=self.copies[:, columns], variants=[self.variants[j] for j in columns])

    def with_gaps(self, share, seed=0):
        is_missing = np.random.default_rng(seed).random(self.copies.shape) < share
        return replace(self, copies=np.where(is_missing, np.nan, self.copies))

    def swapped(self, columns):
        copies, variants = self.copies.copy(), list(self.variants)
        copies[:, columns] = 2 - copies[:, columns]
        for j in np.arange(len(variants))[columns]:
            variants[j] = (*variants[j][:3], variants[j][4], variants[j][3])
        return replace(self, copies=copies, variants=variants)

    def standardised(self, maf=0.01):
        p = np.ma.masked_invalid(self.copies).mean(axis=0).filled(1) / 2
        is_kept = (np.minimum(p, 1 - p) >= maf - 1e-12) & (p > 0) & (p < 1)
        return np.nan_to_num((self.copies[:, is_kept] - 2 * p[is_kept]) / np.sqrt(2 * p * (1 - p))[is_kept])


def simulated(n=120, m=1500, *, populations=3, drift=0.05, missing=0.01, seed=0):
    """Balding and Nichols's model, on four chromosomes."""
    rng = np.random.default_rng(seed)
    groups, drifts = np.arange(n) % populations, drift * 0.7 ** np.arange(populations)
    common = rng.uniform(0.1, 0.9, (m, 1))
    frequencies = rng.beta(common * (1 / drifts - 1), (1 - common) * (1 / drifts - 1))
    copies = rng.binomial(2, frequencies.T[groups]).astype(float)
    variants = [(str(1 + 4 * j // m), f"rs{j}", 1000 * (j + 1), *rng.choice(["AG", "CT", "AC"])) for j in range(m)]
    cohort = Cohort(copies, [f"pop{group}" for group in groups], [f"s{i}" for i in range(n)], variants)
    return cohort.with_gaps(missing, seed + 1)


def write_bed(cohort, stem):
    copies = np.nan_to_num(cohort.copies.T, nan=3).astype(int)
    bits = np.pad(np.array([3, 2, 0, 1], np.uint8)[copies], ((0, 0), (0, -len(cohort.ids) % 4)))
    packed = bits[:, ::4] | bits[:, 1::4] << 2 | bits[:, 2::4] << 4 | bits[:, 3::4] << 6
    Path(f"{stem}.bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
    _write(f"{stem}.fam", _people(cohort), " ")
    _write(f"{stem}.bim", [(c, name, 0, place, alt, ref) for c, name, place, alt, ref in cohort.variants])
    return Path(f"{stem}.bed")


def write_pgen(cohort, stem):
    import pgenlib

    n, m = cohort.copies.shape
    with pgenlib.PgenWriter(f"{stem}.pgen".encode(), n, variant_ct=m, nonref_flags=False) as writer:
        writer.append_biallelic_batch(np.nan_to_num(cohort.copies.T, nan=-9).astype(np.int8, order="C"))
    _write(f"{stem}.psam", [("#FID", "IID"), *zip(cohort.families, cohort.ids, strict=True)])
    rows = [(c, place, name, ref, alt) for c, name, place, alt, ref in cohort.variants]
    _write(f"{stem}.pvar", [("##source=test",), ("#CHROM", "POS", "ID", "REF", "ALT"), *rows])
    return Path(f"{stem}.pgen")


def write_vcf(cohort, stem):
    header = [("##fileformat=VCFv4.2",), ('##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',)]
    header += [(f"##contig=<ID={name}>",) for name in dict.fromkeys(variant[0] for variant in cohort.variants)]
    header += [("#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *cohort.ids)]
    calls = _spelt(cohort.copies.T, ["0/0", "1|0", "1/1", "./."])
    rows = [
        (c, place, name, ref, alt, ".", ".", ".", "GT", *own)
        for (c, name, place, alt, ref), own in zip(cohort.variants, calls, strict=True)
    ]
    return _write(f"{stem}.vcf", header + rows)


def write_bcf(cohort, stem):
    import cyvcf2

    records = cyvcf2.VCF(str(write_vcf(cohort, stem)))
    writer = cyvcf2.Writer(f"{stem}.bcf", records, mode="wb")
    for record in records:
        writer.write_record(record)
    writer.close()
    return Path(f"{stem}.bcf")


def write_raw(cohort, stem):
    header = ("FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE", *(f"{v[1]}_{v[3]}" for v in cohort.variants))
    calls = _spelt(cohort.copies, ["0", "1", "2", "NA"])
    return _write(f"{stem}.raw", [header, *((*a, *b) for a, b in zip(_people(cohort), calls, strict=True))], " ")


def write_traw(cohort, stem):
    header = ("CHR", "SNP", "(C)M", "POS", "COUNTED", "ALT", *(f"{row[0]}_{row[1]}" for row in _people(cohort)))
    calls = _spelt(cohort.copies.T, ["0", "1", "2", "NA"])
    rows = [(v[0], v[1], 0, *v[2:], *own) for v, own in zip(cohort.variants, calls, strict=True)]
    return _write(f"{stem}.traw", [header, *rows])


def _people(cohort):
    return [(family, name, 0, 0, 0, -9) for family, name in zip(cohort.families, cohort.ids, strict=True)]


def _spelt(copies, spellings):
    return np.array(spellings)[np.nan_to_num(copies, nan=3).astype(int)].tolist()


def _write(path, rows, delimiter="\t"):
    Path(path).write_text("".join(delimiter.join(map(str, row)) + "\n" for row in rows))
    return Path(path)
