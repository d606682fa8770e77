"""A model with its true values and its events."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from .shapes import SHAPES, Array, Space, covariance_of


@dataclass(frozen=True)
class Component:
    shape: str
    values: list[float]
    share: float = 1


@dataclass(frozen=True)
class Recipe:
    space: Space
    components: list[Component]
    extended: bool = False
    error_size: float = 0
    weighted: bool = False
    # Further options of the fit, and what is done to the events after they are drawn.
    options: tuple[str, ...] = ()
    spoil: Callable[["Problem", np.random.Generator], None] | None = None


@dataclass
class Problem:
    recipe: Recipe
    space: Space
    events: Array
    errors: Array  # [event][column], with no columns if there are none; so are the next two.
    correlations: Array
    weights: Array
    shapes: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.shapes = [component.shape for component in self.recipe.components]

    def has_amplitude(self, component: int) -> bool:
        return self.recipe.extended or component < len(self.shapes) - 1

    def names(self) -> list[str]:
        """In bellfit's order."""
        names = []
        for index, shape in enumerate(self.shapes):
            number = self.shapes[: index + 1].count(shape) if self.shapes.count(shape) > 1 else ""
            label = f"{shape}{number}." if len(self.shapes) > 1 else ""
            amplitude = ["yield" if self.recipe.extended else "fraction"] * self.has_amplitude(index)
            names += [label + name for name in SHAPES[shape].names(self.space.columns) + amplitude]
        return names

    def event_weights(self) -> Array:
        return np.asarray(self.weights.prod(axis=1))

    def truth(self) -> Array:
        total = self.event_weights().sum() if self.recipe.extended else 1
        values: list[float] = []
        for index, component in enumerate(self.recipe.components):
            values += component.values + [component.share * total] * self.has_amplitude(index)
        return np.array(values)

    def log_terms(self, parameters: Array) -> tuple[Array, float]:
        """Each event's log term, and the sum of the yields."""
        density, amplitudes = np.zeros(len(self.events)), 0.0
        for index, component in enumerate(self.recipe.components):
            values, amplitude, parameters = np.split(parameters, len(component.values) + np.array([0, 1]))
            share = amplitude[0] if self.has_amplitude(index) else 1 - amplitudes
            density += share * SHAPES[component.shape].density(self.space, values, self.events)
            amplitudes += share
        return np.log(density), amplitudes * self.recipe.extended

    def cost(self, parameters: Array) -> float:
        try:
            with np.errstate(all="ignore"):
                terms, yields = self.log_terms(np.asarray(parameters))
                cost = float(yields - self.event_weights() @ terms)
        except np.linalg.LinAlgError:
            cost = np.nan
        return cost if np.isfinite(cost) else 1e30

    def table(self) -> tuple[str, Array]:
        """A CSV file's header and rows."""
        names = [*self.space.columns] + [
            name for columns in self.extra_columns().values() for name in columns
        ]
        return ",".join(names), np.hstack([self.events, self.errors, self.correlations, self.weights])

    def extra_columns(self) -> dict[str, list[str]]:
        columns = self.space.columns
        return {
            "--errors": [f"e{a}" for a in columns][: self.errors.shape[1]],
            "--correlations": [f"r{a}{b}" for a, b in combinations(columns, 2)][: self.correlations.shape[1]],
            "--weights": ["w"][: self.weights.shape[1]],
        }

    def options(self) -> list[str]:
        options = ["-c", ",".join(self.space.columns), "--model", "+".join(self.shapes)]
        for column in self.space.columns if self.space.window else "":
            options += ["--window", "{}={}:{}".format(column, *self.space.ends())]
        for option, names in self.extra_columns().items():
            options += [option, ",".join(names)] if names else []
        return options + ["--extended"] * self.recipe.extended + [*self.recipe.options]


def draw_problem(recipe: Recipe, count: int, random: np.random.Generator, decimals: int = 6) -> Problem:
    columns = len(recipe.space.columns)
    noisy = columns if recipe.error_size else 0
    errors = (recipe.error_size * random.uniform(0.3, 1.7, (count, noisy))).round(decimals)
    correlations = random.uniform(-0.45, 0.45, (count, noisy * (noisy - 1) // 2)).round(decimals)
    weights = random.uniform(-0.1, 2, (count, int(recipe.weighted))).round(decimals)
    space = replace(recipe.space, noise=covariance_of(errors, correlations) if noisy else None)

    origins = random.choice(len(recipe.components), count, p=[each.share for each in recipe.components])
    events = np.full((count, columns), np.nan)
    for index, component in enumerate(recipe.components):
        while (wanted := (origins == index) & ~space.holds(events)).any():
            events[wanted] = SHAPES[component.shape].propose(
                space, np.array(component.values), count, random
            )[wanted]
    problem = Problem(recipe, space, events.round(decimals), errors, correlations, weights)
    if recipe.spoil:
        recipe.spoil(problem, random)
    return problem
