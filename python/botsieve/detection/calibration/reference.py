"""What a detector's scores look like on benign data."""

from dataclasses import dataclass, field
from enum import Enum, auto

from botsieve.detection.arrays import EMPTY_SCORES, Floats
from botsieve.detection.filters import Features


class ReferenceSource(Enum):
    PEERS = auto()
    """The table's own scores, which bots may contaminate."""
    BASELINE = auto()
    """Scores from earlier windows of the baseline."""
    PRIOR = auto()
    """No sample: the prior alone, which no number of bots can move."""
    SIMULATION = auto()
    """The highest score of each of some simulated graphs."""
    THEORY = auto()
    """No sample: the score is a log-likelihood ratio under a model that fits."""

    @property
    def is_extrapolated(self) -> bool:
        """Whether the false-alarm rate is extrapolated from real data, and so approximate."""
        return self not in (ReferenceSource.SIMULATION, ReferenceSource.THEORY)


@dataclass(frozen=True, eq=False)
class Reference:
    """A sample of benign scores, and the prior for their tail."""

    source: ReferenceSource
    test_count: float
    """The number of hypotheses tested. At least ``test_count * exp(-score)`` benign candidates
    are expected to reach a score, whatever the sample shows."""
    scores: Floats = field(default_factory=lambda: EMPTY_SCORES)
    """The sample, unless it is the table's own scores."""
    features: Features = field(default_factory=dict)
    """The sample's rows for the table's filters."""
    window_count: float = 1
    """The number of windows that the sample covers."""
    is_independent: bool = False
    """Whether benign hosts score independently, so that many moderate scores are evidence too."""
    has_outliers: bool = False
    """Whether the sample may include hosts that behave like bots, such as a known scanner."""
    min_score: float = 0.0
    """Lower scores say nothing about the tail, and a short sample is padded with this one."""
    min_scale: float = 2.5
    """A lower bound on the scale of the tail, since a quiet sample does not rule out a burst."""
    shape: float = 0.1
    """The shape of the generalized Pareto tail; 0 is exponential."""
    scale_factor: float = 1.0
    """The tail's scale over the sample's mean excess, which is 1 - `shape` for a Pareto sample."""
