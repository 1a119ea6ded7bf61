"""Run once for each new format version. The files of earlier versions are never written again."""

from pathlib import Path

import numpy as np
import pandas as pd

import eigenlens
from eigenlens.io.model_file import FORMAT_VERSION

HERE = Path(__file__).parent
penguins = pd.read_csv(eigenlens.example_path())
penguins.loc[::20, "bill_depth_mm"] = np.nan
new = penguins.iloc[5::45].copy()
new.to_csv(HERE / "new.csv", index=False)
models = {
    "analysis": eigenlens.analyze(penguins, k=2, log=True, batch="year", keep="species", scale="unit").model,
    "pca": eigenlens.PCA(2, scale=True, whiten=True).fit(penguins.iloc[:, 2:6].dropna()),
}
for kind, model in models.items():
    model.save(HERE / f"{kind}-{FORMAT_VERSION}.npz")
    np.savetxt(HERE / f"{kind}-{FORMAT_VERSION}.txt", eigenlens.project(model, new).scores)
