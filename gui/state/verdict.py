"""What the banner says."""

from dataclasses import dataclass

from dermtriage.gui.state.engine import Engine
from dermtriage.gui.state.sitting import Lesion, Outcome, Shot
from dermtriage.gui.state.words import _, remedy, sentences, status_word
from dermtriage.runtime import Assessment
from dermtriage.runtime.decide.policy import Status


@dataclass(frozen=True)
class Verdict:
    #: None for anything that is not an answer.
    status: Status | None
    word: str
    reason: str = ""
    step: str = ""
    #: Whether it says that the lesion may be malignant.
    suspected: bool = False


def of_assessment(assessment: Assessment, decision: Status | None = None) -> Verdict:
    """For one picture alone. Its word is the more cautious of the model's and the clinician's."""
    status, reasons = assessment.status, assessment.reasons
    suspected = "suspected_malignancy" in reasons
    if status == "accept":
        reason = _("Looks benign, and the model is confident.")
        step = _("Routine care, unless you have a concern of your own.")
    elif status == "refer":
        reason, step = sentences(reasons), _("Have a specialist look at this lesion.")
    else:
        reason, step = sentences(reasons), remedy(reasons[0])
        if suspected:
            step += " " + _("If you cannot, refer.")
    shown = Outcome.of(assessment, decision).status
    if decision:
        step = _("Your decision: {status}.").format(status=status_word(decision))
    if shown != status:
        model = _("The model said {status}.").format(status=status_word(status))
        reason, step = step, f"{model} {sentences(reasons)}".strip()
    return Verdict(shown, status_word(shown), reason, step, suspected)


def of_shot(shot: Shot) -> Verdict:
    if shot.error:
        return Verdict(None, _("No result"), shot.error, _("This lesion has not been judged."))
    if shot.assessment is None:
        return Verdict(None, _("Assessing…"))
    alone = of_assessment(shot.assessment, shot.decision)
    return among(alone, shot.lesion, _("Press N for a new lesion."))


def among(alone: Verdict, lesion: Lesion, advice: str = "") -> Verdict:
    """An ACCEPT is never shown for a lesion that another of its captures gives cause to refer."""
    if lesion.status != "refer" or alone.status == "refer":
        return alone
    if lesion.suspected:
        reason = _("Another capture of this lesion is possibly malignant.")
    else:
        reason = _("Another capture of this lesion was referred.")
    own = _("This picture alone: {status}.").format(status=alone.word)
    own += " " + (alone.reason if alone.status == "retake" else advice)
    return Verdict("refer", status_word("refer"), reason, own.strip(), lesion.suspected)


def of_station(shot: Shot | None, engine: Engine, watching: bool, live: bool) -> Verdict:
    if shot and not (shot.pending and engine.progress):
        return of_shot(shot)
    if engine.progress:
        return Verdict(None, _("Starting…"), engine.progress[0])
    if engine.error:
        return Verdict(None, _("No model"), engine.error)
    if live:
        return Verdict(None, _("Ready"), _("Hold the dermatoscope on the lesion and press Space."))
    if watching:
        return Verdict(None, _("Ready"), _("Take a picture with the camera that fills the folder."))
    return Verdict(None, _("Ready"), _("Open, drop or paste an image."))
