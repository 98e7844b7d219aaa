"""Detect botnets in flow logs and other networks.

>>> import botsieve as bs
>>> report = bs.detect(bs.read("links.csv"))  # doctest: +SKIP
>>> report.verdict, report.suspects  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING

# Names are imported lazily, so that `import botsieve` and `botsieve --help` start quickly.
_MODULES = {
    "_core": ["__version__"],
    "_support.errors": ["InputError"],
    "_support.runtime": ["threads"],
    "detection.api": ["detect"],
    "detection.scatter_scores": ["scatter_scores"],
    "detection.related": ["Related", "related"],
    "detection.watch": ["acknowledge", "watch"],
    "files.objects": ["as_graph"],
    "files.reading": ["read"],
    "files.writing": ["write"],
    "graph": ["Graph"],
    "measures.distances": ["Distance", "average_distance"],
    "measures.stars": ["Stars", "isolated_star", "star_sizes"],
    "measures.triangles": ["clustering"],
    "model.fitting": ["Fit", "fit"],
    "model.geometry": ["kissing_number"],
    "model.girg": ["Girg"],
    "model.null": ["Null"],
    "model.planting": ["plant"],
    "model.torus": ["Model", "Sample", "geometric_graph"],
    "paper.decisions": [
        "Decision",
        "average_distance_test",
        "isolated_star_estimator",
        "isolated_star_test",
    ],
    "paper.formulas": ["estimation_risk", "xi"],
    "rendering.report": ["Report"],
    "results.finding": ["Evidence", "Finding"],
    "simulation.botnet_size": ["BotnetSize", "estimate_botnet_size"],
    "simulation.calibration": ["calibrate"],
    "simulation.drills": ["Drill", "drill"],
    "simulation.studies": ["study"],
    "simulation.study_results": ["Study"],
}
_MODULE_BY_NAME = {name: module for module, names in _MODULES.items() for name in names}

if TYPE_CHECKING:
    from . import plot as plot
    from ._core import __version__ as __version__
    from ._support.errors import InputError as InputError
    from ._support.runtime import threads as threads
    from .detection.api import detect as detect
    from .detection.related import Related as Related
    from .detection.related import related as related
    from .detection.scatter_scores import scatter_scores as scatter_scores
    from .detection.watch import acknowledge as acknowledge
    from .detection.watch import watch as watch
    from .files.objects import as_graph as as_graph
    from .files.reading import read as read
    from .files.writing import write as write
    from .graph import Graph as Graph
    from .measures.distances import Distance as Distance
    from .measures.distances import average_distance as average_distance
    from .measures.stars import Stars as Stars
    from .measures.stars import isolated_star as isolated_star
    from .measures.stars import star_sizes as star_sizes
    from .measures.triangles import clustering as clustering
    from .model.fitting import Fit as Fit
    from .model.fitting import fit as fit
    from .model.geometry import kissing_number as kissing_number
    from .model.girg import Girg as Girg
    from .model.null import Null as Null
    from .model.planting import plant as plant
    from .model.torus import Model as Model
    from .model.torus import Sample as Sample
    from .model.torus import geometric_graph as geometric_graph
    from .paper.decisions import Decision as Decision
    from .paper.decisions import average_distance_test as average_distance_test
    from .paper.decisions import isolated_star_estimator as isolated_star_estimator
    from .paper.decisions import isolated_star_test as isolated_star_test
    from .paper.formulas import estimation_risk as estimation_risk
    from .paper.formulas import xi as xi
    from .rendering.report import Report as Report
    from .results.finding import Evidence as Evidence
    from .results.finding import Finding as Finding
    from .simulation.botnet_size import BotnetSize as BotnetSize
    from .simulation.botnet_size import estimate_botnet_size as estimate_botnet_size
    from .simulation.calibration import calibrate as calibrate
    from .simulation.drills import Drill as Drill
    from .simulation.drills import drill as drill
    from .simulation.studies import study as study
    from .simulation.study_results import Study as Study
else:
    __all__ = sorted(_MODULE_BY_NAME.keys() - {"__version__"})

    def __getattr__(name: str) -> object:
        if name == "plot":
            return import_module(".plot", __name__)
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(
            import_module(f".{_MODULE_BY_NAME[name]}", __name__), name
        )
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__", "plot"]
