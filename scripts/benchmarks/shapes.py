"""Toys of models whose shapes are formulas."""

from collections.abc import Iterator

from .measure import Row, Settings, Timing
from .models import ONE_COLUMN, SUITE, VOIGT, Model
from .suite import beside_roofit, toy_rate

BALL_FORMULA = (
    "ball(mean=0,sigma=0.5,alpha=1.2,n=3)=(x-mean)/sigma>-alpha ? exp(-((x-mean)/sigma)^2/2)"
    " : exp(-alpha^2/2)*(1-((x-mean)/sigma+alpha)*alpha/n)^(-n)"
)
TYPED_BALL = Model(
    f"{ONE_COLUMN} --shape '{BALL_FORMULA}' --model sig:ball+bkg:exp --fix sig.n=3",
    {
        name.removesuffix("_x") if "sig." in name else name: value
        for name, value in SUITE["ball"].truth.items()
    },
)


def shapes(settings: Settings) -> Timing:
    def timing() -> Iterator[Row]:
        typed, library = (
            toy_rate(settings, model, from_truth=True)[0] for model in (TYPED_BALL, SUITE["ball"])
        )
        yield Row("ball, typed", "toys/s", typed, "crystalball", library, settings.target(1 / 2, 1 / 4))
        own, failed = toy_rate(settings, VOIGT, from_truth=True)
        yield Row(
            "voigt", "toys/s", own, "RooFit", beside_roofit(settings, VOIGT), None, f"{failed:.2%} failed"
        )

    return timing
