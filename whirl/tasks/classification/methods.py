"""The list of methods. It imports nothing heavy, since the commands' help reads it."""

from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple

from whirl.errors import WhirlError, suggestion

if TYPE_CHECKING:
    from whirl.tasks.learning.model import Model, Training


class Method(NamedTuple):
    """`home` is the module and the name of a subclass of `Model`."""

    home: str
    background: Literal["unused", "optional", "needed"] = "unused"

    @property
    def model(self) -> type["Model"]:
        module, _, name = self.home.partition(":")
        model: type[Model] = getattr(import_module(module, __package__), name)
        return model

    def train(self, training: "Training") -> "Model":
        if self != METHODS["auto"] and (training.meaning or training.sets is not None):
            what = "uses meaning" if training.meaning else "gives a text several labels"
            raise WhirlError(f"only the method `auto` {what}")
        return self.model.suited_to(training)(training)


METHODS = {
    "auto": Method(".auto:Auto", "optional"),
    "nn": Method(".rules:Direct"),
    "bg": Method(".rules:Bridged", "needed"),
    "dis": Method(".rules:Disjunction", "needed"),
    "1nn": Method(".neighbours:Nearest"),
    "knn-sum": Method(".neighbours:Summed"),
    "knn-vote": Method(".neighbours:Counted"),
    "nb": Method("whirl.tasks.learning.bayes:NaiveBayes"),
    "svm": Method(".svm:LinearSvm"),
    "tcfp": Method("whirl.tasks.bootstrapping.tcfp:Tcfp"),
    "em": Method("whirl.tasks.learning.bayes:ExpectationMaximisation", "needed"),
}


def method_named(name: object, has_background: bool) -> Method:
    if not isinstance(name, str) or name not in METHODS:
        raise WhirlError(f"there is no method `{name}`", hint=suggestion(str(name), METHODS, "methods"))
    if METHODS[name].background == "needed" and not has_background:
        raise WhirlError(f"the method `{name}` needs a background", hint="give one, or use `auto` or `nn`")
    return METHODS[name]
