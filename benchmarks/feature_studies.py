"""The sizes at which `bench_features.py` runs each feature, and how fast its cost has to grow."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import feature_jobs as jobs
import field_jobs as fields
import numpy as np
from feature_contenders import Job, Shape


class Study(NamedTuple):
    jobs: Callable[[Shape, Path], Iterator[Job]]
    small: Shape | None
    usual: Shape
    grows: str = "n"  # the side that is ten times as long at the large size
    time: float = 10  # how many times as much the job then needs
    memory: float = 10
    first: int | None = None  # run only this many of the jobs
    target: float | None = None  # a lead to keep, at exactly the usual shape

    @property
    def feature(self) -> str:
        return self.jobs.__name__

    def cases(self, shape: Shape, folder: Path) -> Iterator[Job]:
        return islice(self.jobs(shape, folder), self.first)

    def shapes(self, rng: np.random.Generator) -> dict[str, Shape]:
        if self.target:
            return {"usual": self.usual}
        usual, small = drawn(self.usual, rng), {"small": drawn(self.small, rng)} if self.small else {}
        return small | {"usual": usual, "large": usual._replace(**{self.grows: 10 * getattr(usual, self.grows)})}


def drawn(shape: Shape, rng: np.random.Generator) -> Shape:
    n, p = (round(side * rng.uniform(0.8, 1.2)) for side in (shape.n, shape.p))
    return shape._replace(n=n, p=p, seed=int(rng.integers(1000)))


SMALL, USUAL, WIDE = Shape(300, 12, 3), Shape(20_000, 50, 8), Shape(200, 2_000, 8)
STUDIES = (
    Study(jobs.analyze, SMALL, USUAL),
    Study(jobs.analyze, None, WIDE, "p", first=2),
    # Labels are compared in pairs, and so are components.
    Study(jobs.statistics, None, Shape(3_000, 100, 3), "k", time=100),
    Study(jobs.project, SMALL, USUAL),
    Study(jobs.rules, SMALL, USUAL),
    Study(jobs.rules, None, WIDE, "p"),
    # Hundreds of components need the whole eigenproblem: n p^2 + 5 p^3 operations.
    Study(jobs.rules, None, Shape(1_500, 130, 0), "p", time=350, memory=100, first=6),
    Study(jobs.incremental, SMALL, USUAL),
    Study(jobs.incremental, None, Shape(3_000, 150, 8), "p", time=100, memory=100, first=3),
    Study(jobs.scan, SMALL, USUAL),
    # The exact method needs every pair of rows.
    Study(jobs.kernel, Shape(150, 8, 3), Shape(700, 30, 8), time=100, memory=100),
    Study(jobs.kernel, None, Shape(2_000, 30, 8), "k", first=2),
    Study(jobs.kernel, None, Shape(2_000, 200, 8), "p", first=2),
    Study(jobs.kernel, None, Shape(8_000, 50, 10), first=1, target=2),
    Study(jobs.kernel, None, Shape(8_000, 50, 10, decay=0), first=1, target=2),
    Study(jobs.kernel, None, Shape(8_000, 50, 10, dtype=np.float32), first=1, target=2),
    Study(jobs.lda, SMALL, USUAL),
    Study(jobs.lda, None, Shape(20_000, 50, 50), "k", first=4),
    Study(jobs.lda, None, WIDE, "p", first=4),
    Study(jobs.lda, None, Shape(200_000, 200, 10), first=2, target=4),
    Study(jobs.probabilistic, SMALL, Shape(5_000, 50, 5)),
    # Each row has a k x k system of its own.
    Study(jobs.probabilistic, None, Shape(3_000, 80, 3), "k", time=100, first=2),
    Study(jobs.probabilistic, None, Shape(200, 300, 5), "p", first=2),
    Study(jobs.robust, SMALL, Shape(3_000, 30, 4)),
    Study(jobs.robust, None, Shape(200, 1_000, 4), "p", first=1),
    Study(jobs.autoencoder, Shape(300, 12, 2), Shape(3_000, 40, 3)),
    Study(jobs.faces, Shape(40, 400, 10), Shape(300, 2_500, 40), time=100),
    Study(jobs.recommend, Shape(2_000, 200, 0), Shape(30_000, 3_000, 0)),
    Study(jobs.combat, Shape(20, 500, 2), Shape(60, 4_000, 4), "p"),
    Study(jobs.combat, None, Shape(300, 2_000, 4), "k", first=1),
    Study(jobs.compress, Shape(1_000, 32, 0), Shape(10_000, 192, 0)),
    Study(jobs.explain, Shape(6, 3, 2), Shape(300, 6, 2)),
    Study(jobs.report, SMALL, USUAL),
    Study(jobs.saving, SMALL, WIDE, "p"),
    Study(fields.rnaseq, Shape(8, 8_000, 3), Shape(24, 25_000, 5)),
    Study(fields.single_cells, Shape(300, 8_000, 50), Shape(3_000, 15_000, 50)),
    Study(fields.proteomics, Shape(10, 1_000, 3), Shape(60, 6_000, 5)),
    Study(fields.metabolomics, Shape(20, 150, 3), Shape(120, 3_000, 5)),
    Study(fields.composition, Shape(20, 200, 3), Shape(150, 3_000, 5)),
    Study(fields.spectra, Shape(40, 200, 3), Shape(1_000, 1_000, 5)),
    Study(fields.genotypes, Shape(150, 5_000, 10), Shape(1_200, 20_000, 10), "p"),
    Study(fields.thesis, Shape(31, 10, 3), Shape(2_000, 40, 6)),
    # Every eigenvalue is needed, for the shares.
    Study(fields.distances, Shape(30, 20, 2), Shape(250, 40, 3), time=1000, memory=100),
    Study(fields.weights, SMALL, USUAL),
    Study(fields.mixed, SMALL, Shape(10_000, 20, 5)),
    Study(fields.series, SMALL, USUAL),
    Study(fields.formats, SMALL, Shape(5_000, 30, 5)),
)
