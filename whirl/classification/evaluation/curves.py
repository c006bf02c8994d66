"""Draw learning curves. Matplotlib is needed here alone."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from whirl.errors import WhirlError, printable
from whirl.formats.atomic import replacing, require_writable
from whirl.formats.paths import shown

if TYPE_CHECKING:
    from whirl.classification.evaluation.experiment import OutcomesBySize

# Without a date, the same curves give the same bytes.
_METADATA = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_MARKERS = "os^vDPX*<>hp"


def check_plot(path: str) -> None:
    """Raise now what `plot` would raise after the work is done."""
    if _format_of(path) not in _METADATA:
        raise WhirlError(f"cannot draw {shown(path)}: a plot's name ends in .png, .svg or .pdf")
    require_writable(path)
    if find_spec("matplotlib") is None:
        raise WhirlError(
            "a plot needs Matplotlib", hint="install the extra `plot`, or `pip install matplotlib`"
        )


def plot(outcomes: "OutcomesBySize", path: str) -> None:
    import numpy as np
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    from whirl.classification.evaluation.comparison import TITLES, figure_names

    sizes = list(outcomes)
    amounts, per_class = [size.amount for size in sizes], sizes[0].per_class
    figure = Figure(figsize=(11, 4.5), dpi=130, layout="constrained")
    for axes, name in zip(figure.subplots(1, 2), figure_names(outcomes)[:2], strict=True):
        for number, contender in enumerate(outcomes[sizes[0]]):
            trials = [100 * outcomes[size][contender].figures[name] for size in sizes]
            errors = [each.std(ddof=1) / np.sqrt(len(each)) if len(each) > 1 else 0 for each in trials]
            axes.errorbar(
                amounts,
                [each.mean() for each in trials],
                errors,
                label=printable(str(contender)).replace("$", r"\$"),
                marker=_MARKERS[number % len(_MARKERS)],
                linestyle="-" if contender.has_background else "--",
                elinewidth=0.7,
                capsize=2,
            )
        axes.set_xscale("log" if max(amounts) >= 10 * min(amounts) else "linear")
        axes.set_xticks(amounts, [f"{amount:g}" for amount in amounts])
        axes.minorticks_off()
        axes.set(
            xlabel="Examples a class" if per_class else "Training rows used (%)", ylabel=f"{TITLES[name]} (%)"
        )
        axes.grid(alpha=0.3)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside right center", frameon=False, handlelength=3
    )
    solid = (
        " Solid lines use the background." if any(each.has_background for each in outcomes[sizes[0]]) else ""
    )
    figure.suptitle(f"Learning curves, with standard errors.{solid}", fontsize=11)
    with rc_context({"svg.hashsalt": "whirl"}), replacing(path) as stream:
        figure.savefig(stream, format=_format_of(path), metadata=_METADATA[_format_of(path)])


def _format_of(path: str) -> str:
    return Path(path).suffix.lower().removeprefix(".")
