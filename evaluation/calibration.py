"""Fitting a model's temperature and thresholds on a labelled set."""

import dataclasses
import math
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace
from scipy import optimize

from dermtriage.evaluation.bounds import allowed_misses, lesions_needed, sensitivity_bound
from dermtriage.evaluation.labels import BLANKS, Example
from dermtriage.evaluation.scores import Scores, encode_for
from dermtriage.runtime import InputError
from dermtriage.runtime.decide import uncertainty
from dermtriage.runtime.decide.policy import decide
from dermtriage.runtime.metadata import Bound, Calibration, Metadata
from dermtriage.runtime.types import Floats

#: The shares of the calibration set that are `uncertain`, as in the paper, and `unfamiliar_image`.
UNCERTAIN, UNFAMILIAR = 0.25, 0.03
#: The confidence asked for cancers that are not critical.
OTHER_CONFIDENCE = 0.8
#: A threshold sits this factor under the lesion that sets it, so no backend's rounding clears it.
MARGIN = 0.98


@dataclasses.dataclass(frozen=True)
class OperatingPoint:
    """A calibration, and what it costs on the images that it was fitted on."""

    calibration: Calibration
    bound: Bound
    #: The share of all images that is `uncertain`, and the share that is not accepted.
    uncertain: float
    referred: float
    #: The shares of benign images and of the other cancers' that are accepted, if there are any.
    benign_accepted: float | None
    others_accepted: float | None


def fit_uncertainty(scores: Scores, uncertain: float = UNCERTAIN) -> Calibration:
    """All but the thresholds on malignancy, which stay at 0: `safe` then accepts nothing."""

    def loss(log_temperature: float) -> float:
        mean = uncertainty.softmax(scores.logits, np.exp(log_temperature)).mean(1)
        return float(-np.log(mean[np.arange(len(mean)), scores.labels] + 1e-12).mean())

    temperature = float(np.exp(optimize.minimize_scalar(loss, bounds=(-1, 1.5)).x))
    entropies = uncertainty.entropy(uncertainty.softmax(scores.logits, temperature).mean(1))
    low, high = float(entropies.min()), float(entropies.max())
    normalized = uncertainty.normalized_entropy(entropies, low, high)
    usable = _usable_distances(scores)
    return Calibration(
        temperature=temperature,
        entropy_min=low,
        entropy_max=high,
        entropy_threshold=float(np.quantile(normalized, 1 - uncertain)),
        distance_threshold=float(np.quantile(usable, 1 - UNFAMILIAR)) if len(usable) else 0.0,
        images=len(entropies),
    )


def critical_lesions(metadata: Metadata, examples: Sequence[Example]) -> int:
    critical, labels = metadata.indices(metadata.critical), encode_for(metadata, examples)
    return len({e.group for e, label in zip(examples, labels, strict=True) if label in critical})


def check_target(
    metadata: Metadata, examples: Sequence[Example], sensitivity: float | None, confidence: float
) -> None:
    """Refuse a target that these labels cannot show, before any image is scored."""
    if sensitivity is not None and not 0 < sensitivity < 1:
        raise InputError(
            f"the sensitivity must lie between 0 and 1, such as 0.95, not {sensitivity:g}"
        )
    if not 0.5 < confidence < 1:  # At even odds or worse, a bound promises nothing.
        raise InputError(
            f"the confidence must lie between 0.5 and 1, such as 0.95, not {confidence:g}"
        )
    if not metadata.critical:
        raise InputError("the model declares no malignant classes, so it has no sensitivity")
    found, kind = critical_lesions(metadata, examples), " or ".join(metadata.critical)
    if sensitivity is None and not found:
        raise InputError(f"the labels have no {kind} lesion")
    if sensitivity is not None and found < (needed := lesions_needed(sensitivity, confidence)):
        raise InputError(
            f"{100 * sensitivity:g}% sensitivity at {100 * confidence:g}% confidence needs "
            f"{needed} {kind} lesions, and the labels have {found}"
        )


def operating_points(
    scores: Scores,
    metadata: Metadata,
    confidence: float = 0.95,
    uncertain: float = UNCERTAIN,
    first: int = 0,
) -> Iterator[OperatingPoint]:
    """One for each number of critical lesions that may be missed, from `first` up.

    A lesion is judged by its least suspicious image, and by its score alone: the guards and the
    other reasons to refer can only add to the sensitivity.
    """
    base = fit_uncertainty(scores, uncertain)
    evidence = scores.evidence(replace(metadata, calibration=base))
    others = tuple(name for name in metadata.malignant if name not in metadata.critical)
    benign = tuple(name for name in metadata.classes if name not in metadata.malignant)
    kinds = [np.isin(scores.labels, metadata.indices(classes)) for classes in (benign, others)]
    critical = _lesion_scores(scores, [e.critical for e in evidence], metadata, metadata.critical)
    other = _lesion_scores(scores, [e.malignancy for e in evidence], metadata, others)
    for misses, lowest in enumerate(critical[first:], first):
        sensitivity = sensitivity_bound(len(critical), misses, confidence)
        bound = Bound(sensitivity, confidence, len(critical), misses)
        spare = allowed_misses(len(other), min(sensitivity, 0.95), OTHER_CONFIDENCE)
        calibration = replace(
            base,
            critical_threshold=MARGIN * lowest,
            # With too few other cancers to go by, they are held to the critical ones' threshold.
            malignancy_threshold=MARGIN * (other[spare] if spare >= 0 else min([lowest, *other])),
            bound=bound,
        )
        accepted = np.array([decide(each, calibration)[0] == "accept" for each in evidence])
        shares = (float(accepted[kind].mean()) if kind.any() else None for kind in kinds)
        yield OperatingPoint(calibration, bound, uncertain, float(np.mean(~accepted)), *shares)


def fit_sensitivity(
    scores: Scores, metadata: Metadata, sensitivity: float = 0.95, confidence: float = 0.95
) -> OperatingPoint:
    """The point that refers least while it keeps the promise."""
    check_target(metadata, scores.examples, sensitivity, confidence)
    lesions = critical_lesions(metadata, scores.examples)
    misses = max(0, allowed_misses(lesions, sensitivity, confidence))
    point = next(operating_points(scores, metadata, confidence, first=misses))
    bound = replace(point.bound, sensitivity=sensitivity)
    calibration = replace(point.calibration, bound=bound)
    return dataclasses.replace(point, calibration=calibration, bound=bound)


def fit_share(
    scores: Scores, metadata: Metadata, share: float, confidence: float = 0.95
) -> OperatingPoint:
    """The most sensitive point that refers at most `share` of the images.

    Malignancy has the first call on the referrals, and uncertainty gets what is left.
    """
    check_share(share)
    check_target(metadata, scores.examples, None, confidence)
    for point in operating_points(scores, metadata, confidence, uncertain=0):
        if point.referred <= share:
            break
    else:
        raise InputError(
            f"no threshold refers only {share:.1%} of these images; "
            f"the least is {math.ceil(1000 * point.referred) / 1000:.1%}"
        )
    candidates = (
        next(operating_points(scores, metadata, confidence, uncertain, point.bound.misses))
        for uncertain in np.linspace(UNCERTAIN, 0, 11).tolist()
    )
    return next(each for each in candidates if each.referred <= share)


def check_share(share: float) -> None:
    if not 0 < share <= 1:
        raise InputError(f"the share referred must lie between 0 and 1, such as 0.4, not {share:g}")


def cautions(examples: Sequence[Example]) -> list[str]:
    """What about these labels would make a bound fitted on them too hopeful."""
    missed = "the melanomas that were missed are missing from them, and the bound is too hopeful"
    found = []
    others = [example for example in examples if not (example.biopsied or example.referred)]
    if not others:
        found.append(f"The labels come only from biopsied or referred lesions, so {missed}.")
    elif all(example.attributes.get("dx_type", "") in BLANKS for example in others):
        found.append(
            f"No dx_type says how {len(others)} of the labels were confirmed. If the labels come "
            f"only from biopsied or referred lesions, {missed}."
        )
    if not all(example.lesion for example in examples):
        found.append(
            "Images with no lesion_id count as a lesion each. If some show the same lesion, the "
            "bound is too hopeful."
        )
    return found


def unfamiliar_share(scores: Scores, metadata: Metadata) -> float:
    """The share of usable images that the model's present calibration, if any, finds unfamiliar."""
    usable, limit = _usable_distances(scores), metadata.calibration.distance_threshold
    return float(np.mean(usable > limit)) if limit and len(usable) else 0.0


def _usable_distances(scores: Scores) -> Floats:
    """A `retake` is often far from the training images, and would loosen the threshold."""
    return scores.distances[[not faults for faults in scores.faults]]


def _lesion_scores(
    scores: Scores, values: Sequence[float], metadata: Metadata, classes: tuple[str, ...]
) -> list[float]:
    """The lowest value of each lesion of these classes, in rising order."""
    wanted = metadata.indices(classes)
    lowest: dict[str, float] = {}
    for example, label, value in zip(scores.examples, scores.labels, values, strict=True):
        if label in wanted:
            lowest[example.group] = min(value, lowest.get(example.group, value))
    return sorted(lowest.values())
