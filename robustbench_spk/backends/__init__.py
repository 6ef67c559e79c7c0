"""Back ends: features in, trial scores out."""

from robustbench_spk.core.registry import Entry, Registry

_HERE = "robustbench_spk.backends"

BACKENDS = Registry(
    "back end",
    "backends",
    {
        "cosine": Entry(f"{_HERE}.cosine:Cosine", "cosine similarity; the default without --train"),
        "centered-cosine": Entry(
            f"{_HERE}.cosine:CenteredCosine",
            "less the training mean; the default with --train",
            "centred cosine",
        ),
        "plda": Entry(
            f"{_HERE}.plda:Plda", "LDA and two-covariance PLDA; plda:multi adds stress", "PLDA"
        ),
    },
)

NORMS = Registry(
    "score normalisation",
    "norms",
    {
        "z": Entry(f"{_HERE}.norms:ZNorm", "by the enrolment's scores against a cohort", "Z-norm"),
        "t": Entry(f"{_HERE}.norms:TNorm", "by the test clip's scores against a cohort", "T-norm"),
        "zt": Entry(f"{_HERE}.norms:ZtNorm", "Z, then T with a Z-normalised cohort", "ZT-norm"),
        "s": Entry(f"{_HERE}.norms:SNorm", "the mean of Z and T", "S-norm"),
        "as": Entry(f"{_HERE}.norms:AdaptiveSNorm", "S over the closest cohort members", "AS-norm"),
        "h": Entry(
            f"{_HERE}.norms:HNorm", "Z with a cohort heard through the test's channel", "H-norm"
        ),
        "cdf": Entry(
            f"{_HERE}.norms:CdfNorm", "the normal CDF of the enrolment's cohort scores", "CDF-norm"
        ),
    },
)
