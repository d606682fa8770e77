"""Results in matplotlib's axes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._columns import Columns
from ._optional import need

# Half the chi-square quantiles of 68.3% for one parameter, and of 68.3% and 95% for two.
_FALL_OF_INTERVAL = 0.5
_FALLS_OF_CONTOURS = (1.148, 2.996)


def axis_or_new(ax: Any) -> Any:
    return need("matplotlib.pyplot", "plot").subplots()[1] if ax is None else ax


def finish(ax: Any, options: Mapping[str, Any]) -> Any:
    if options.get("log_y"):
        ax.set_yscale("log")
    if "title" in options:
        ax.set_title(options["title"])
    if "x_label" in options:
        ax.set_xlabel(options["x_label"])
    return ax


def draw_fit(ax: Any, curves: Columns) -> None:
    """Of one column. Bins of other widths are scaled to the usual one."""
    lo, hi = curves["lo"], curves["hi"]
    width = np.median(hi - lo)
    scale, edges = width / (hi - lo), np.append(lo, hi[-1:])
    ax.errorbar((lo + hi) / 2, curves["count"] * scale, curves["error"] * scale, fmt="k.", label="data")
    ax.stairs(curves["model"] * scale, edges, baseline=None, linewidth=2, label="model")
    labels = list(curves)[list(curves).index("model") + 1 :]
    for label in labels if len(labels) > 1 else []:
        ax.stairs(curves[label] * scale, edges, baseline=None, linestyle="--", label=label)
    ax.set(xlabel=curves["column"][0], ylabel=f"Events / {width:.3g}", xlim=(lo[0], hi[-1]))
    ax.legend()


def draw_scan(
    ax: Any, values: NDArray[Any], axes: Sequence[tuple[str, float, float, int]], has_regions: bool
) -> None:
    """Of the first group, along the first two axes with several points, maximised over the others."""
    long = [axis for axis in axes if axis[3] > 1] or list(axes[:1])
    counts = [axis[3] for axis in long]
    best = values[: np.prod(counts)].reshape(*counts[:2], -1).max(axis=-1)
    fall = np.where(np.isfinite(best), best.max() - best, np.nan)
    places = [np.linspace(*axis[1:]) for axis in long[:2]]
    ax.set(xlabel=long[0][0], ylabel=long[1][0] if len(long) > 1 else "Fall in log L")
    if len(long) == 1:
        ax.plot(places[0], fall)
        if has_regions:
            ax.axhline(_FALL_OF_INTERVAL, color="grey", linestyle="--")
        return
    ax.figure.colorbar(ax.pcolormesh(*places, fall.T, cmap="Blues_r"), ax=ax, label="Fall in log L")
    if has_regions:
        ax.contour(*places, fall.T, _FALLS_OF_CONTOURS, colors="red", linestyles=["-", "--"])


def draw_limits(ax: Any, rows: Columns, axis: str, y_label: str) -> None:
    ax.fill_between(
        rows[axis], rows["expected_m2"], rows["expected_p2"], color="#ffd43b", label=r"$\pm 2\sigma$"
    )
    ax.fill_between(
        rows[axis], rows["expected_m1"], rows["expected_p1"], color="#2fb344", label=r"$\pm 1\sigma$"
    )
    ax.plot(rows[axis], rows["expected"], "k--", label="expected")
    ax.plot(rows[axis], rows["limit"], "k", label="observed")
    ax.set(xlabel=axis, ylabel=y_label)
    ax.legend()


def draw_pulls(ax: Any, rows: Columns) -> None:
    edges = np.linspace(-5, 5, 41)
    for name, pulls in rows.items():
        if name.endswith("_pull") and np.isfinite(pulls).any():
            ax.hist(
                pulls[np.isfinite(pulls)],
                edges,
                density=True,
                histtype="step",
                label=name.removesuffix("_pull"),
            )
    ax.plot(edges, np.exp(-(edges**2) / 2) / np.sqrt(2 * np.pi), "k--", label="unit normal")
    ax.set(xlabel="pull", ylabel="density")
    ax.legend()
