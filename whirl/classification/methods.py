"""The list of methods. It imports nothing heavy, since the commands' help reads it."""

from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple

from whirl.errors import WhirlError, suggestion

if TYPE_CHECKING:
    from whirl.classification.inputs.training import Training
    from whirl.classification.learners.base import Learner


class Method(NamedTuple):
    """`home` is the module and the name of a subclass of `Learner`."""

    home: str
    background: Literal["unused", "optional", "needed"] = "unused"

    @property
    def learner(self) -> type["Learner"]:
        module, _, name = self.home.partition(":")
        learner: type[Learner] = getattr(import_module(f"whirl.classification.{module}"), name)
        return learner


FROM_EXAMPLES = {
    "auto": Method("auto:Auto", "optional"),
    "nn": Method("learners.rules:Direct"),
    "bg": Method("learners.rules:Bridged", "needed"),
    "dis": Method("learners.rules:Disjunction", "needed"),
    "1nn": Method("learners.knn:NearestNeighbour"),
    "knn-sum": Method("learners.knn:SummedNeighbours"),
    "knn-vote": Method("learners.knn:CountedNeighbours"),
    "nb": Method("learners.naive_bayes:NaiveBayes"),
    "svm": Method("learners.svm:LinearSvm"),
    "tcfp": Method("learners.tcfp:Tcfp"),
    "em": Method("learners.naive_bayes:SemiSupervisedBayes", "needed"),
}
# By their names in `whirl bootstrap`, whose `auto` is the one that `auto` hands titles over to.
FROM_TITLES = {"auto": "titles", "paper": "paper"}
METHODS = FROM_EXAMPLES | {
    "titles": Method("weak_supervision.self_training:SelfTraining", "needed"),
    "paper": Method("weak_supervision.ko_seo:KoSeo", "needed"),
}


def method_named(name: object, has_background: bool) -> Method:
    if not isinstance(name, str) or name not in FROM_EXAMPLES:
        raise WhirlError(f"there is no method `{name}`", hint=suggestion(str(name), FROM_EXAMPLES, "methods"))
    if METHODS[name].background == "needed" and not has_background:
        raise WhirlError(f"the method `{name}` needs a background", hint="give one, or use `auto` or `nn`")
    return METHODS[name]


def trained(training: "Training") -> "Learner":
    """The learner that the settings name, or the one that stands in for it. Making a `Learner` trains it."""
    method = training.settings.method
    if method != "auto" and method in FROM_EXAMPLES:
        if training.settings.meaning or training.titles:
            raise WhirlError(f"only the method `auto` uses {'titles' if training.titles else 'meaning'}")
        if training.sets is not None:
            raise WhirlError("only the method `auto` gives a text several labels")
    if training.titles and training.sets is not None:
        raise WhirlError("titles give a text one label, so they do not go with several labels a text")
    return METHODS[method].learner.suited_to(training)(training)
