"""Loads the pickles of releases that named each class by its module, wherever the class is now.

Pickle imports the module and asks it for the class. So an import hook gives each of those modules a `__getattr__` for
the names that have left it, and stands in for the modules that are gone. `import eigenlens` runs this file, which must
import nothing slow.
"""

import sys
from collections.abc import Sequence
from functools import cache, partial
from importlib.machinery import ModuleSpec
from types import ModuleType

# Where those releases kept each kind. This is history: a class that moves or is renamed changes nothing here.
OLD_HOMES = {
    "analysis.kernel_method:ScaledKernelModel": "kernel_scaled",
    "analysis.outcome:AnalysisModel": "analysis",
    "analysis.preparation:Preparation": "preparation",
    "api.compress:Compression": "compression",
    "api.recommend:Recommender": "recommender",
    "blocks.moments:Moments": "moments",
    "blocks.standardiser:Standardiser": "standardiser",
    "estimators.autoencoder:Autoencoder": "autoencoder",
    "estimators.faces:Eigenfaces": "eigenfaces",
    "estimators.incremental:IncrementalPCA": "incremental_pca",
    "estimators.kernel:KernelPCA": "kernel_pca",
    "estimators.lda:LDA": "lda",
    "estimators.pca:PCA": "pca",
    "estimators.probabilistic:ProbabilisticPCA": "probabilistic_pca",
    "estimators.robust:RobustPCA": "robust_pca",
    "findings:Finding": "finding",
    "methods.autoencoder:AutoencoderModel": "autoencoder_model",
    "methods.autoencoder:Comparison": "autoencoder_comparison",
    "methods.autoencoder_network:Coder": "autoencoder_coder",
    "methods.compress:Candidate": "compression_candidate",
    "methods.compress:Compressor": "compressor",
    "methods.compress:Goal": "compression_goal",
    "methods.compress_vectors:Projection": "compression_projection",
    "methods.faces:FaceModel": "face_model",
    "methods.faces_calibration:Calibration": "face_calibration",
    "methods.faces_calibration:Trial": "face_trial",
    "methods.faces_matching:Matcher": "face_matcher",
    "methods.faces_matching:Recipe": "face_recipe",
    "methods.incremental:RunningTally": "running_tally",
    "methods.incremental:Tally": "tally",
    "methods.kernel:KernelModel": "kernel_model",
    "methods.kernel_functions:Kernel": "kernel",
    "methods.kernel_preimage:PreImage": "kernel_preimage",
    "methods.lda:Discriminant": "discriminant",
    "methods.probabilistic:ProbabilisticModel": "probabilistic_model",
    "methods.recommend:RatingModel": "rating_model",
    "methods.recommend_als:Factors": "rating_factors",
    "methods.recommend_als:Penalty": "rating_penalty",
    "methods.recommend_ids:Ids": "rating_ids",
    "methods.recommend_search:Validation": "rating_validation",
    "methods.robust:RobustModel": "robust_model",
    "model:Decomposition": "decomposition",
    "solvers.planner:Plan": "plan",
    "stats.combat:CombatResult": "batch_result",
    "stats.combat:Correction": "batch_correction",
    "stats.combat_design:Covariate": "kept_covariate",
    "stats.gross_errors:Tails": "usual_tails",
    "stats.observed:Residuals": "usual_residuals",
    "stats.outliers:Limits": "limits",
    "stats.spe_distribution:Moments": "spe_moments",
    "stats.usual:BatchGrowth": "usual_batch_growth",
    "stats.usual:Usual": "usual_rows",
}
# The one class in those pickles that is no kind: a model cached it.
OLD_CACHE = "methods.probabilistic_posterior:LatentModel"

_MODULES = {"eigenlens." + home.partition(":")[0] for home in (*OLD_HOMES, OLD_CACHE)}
_PACKAGES = {module.rpartition(".")[0] for module in _MODULES} - {"eigenlens"}


class Finder:
    """An entry of `sys.meta_path`, which touches only the old modules and their packages."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _MODULES and name not in _PACKAGES:
            return None
        later_finders = sys.meta_path[sys.meta_path.index(self) + 1 :]
        found = (finder.find_spec(name, path, target) for finder in later_finders if hasattr(finder, "find_spec"))
        # A module that is gone becomes an empty package, which needs no loader.
        spec = next(filter(None, found), None) or ModuleSpec(name, None, is_package=True)
        spec.loader = _Loader(spec)  # type: ignore[assignment]
        return spec


class _Loader:
    """Creates the module with its `__getattr__`, and leaves all the rest to the usual loader."""

    def __init__(self, spec: ModuleSpec) -> None:
        self.usual = spec.loader

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        spec.loader = self.usual
        module = ModuleType(spec.name)
        vars(module)["__getattr__"] = partial(_find_old_name, spec.name)
        if spec.name in _PACKAGES and spec.submodule_search_locations is None:
            module.__path__ = []  # it has become one file, and pickle will ask for a module inside it
        return module

    def exec_module(self, module: ModuleType) -> None:
        """Only a reload gets here."""
        if self.usual:
            self.usual.exec_module(module)

    def __getattr__(self, name: str) -> object:
        return getattr(self.usual, name)


def _find_old_name(module: str, name: str) -> object:
    home = f"{module.removeprefix('eigenlens.')}:{name}"
    if home in OLD_HOMES:
        return _class_for_old_pickles(OLD_HOMES[home])
    if home == OLD_CACHE:
        return _Forgotten
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


@cache
def _class_for_old_pickles(kind: str) -> type:
    """Today's class, or a subclass whose instances turn into it once they have migrated their old fields."""
    from eigenlens.io.model_file.kinds import class_of
    from eigenlens.io.model_file.pickles import set_state

    cls = class_of(kind)
    if issubclass(cls, tuple) or hasattr(cls, "__setstate__"):
        return cls

    def become_current(instance: object, state: dict[str, object]) -> None:
        object.__setattr__(instance, "__class__", cls)  # the class may be frozen
        set_state(instance, state)

    return type(cls.__name__, (cls,), {"__setstate__": become_current})


class _Forgotten:
    """Takes the old cache's place until its owner drops it."""
