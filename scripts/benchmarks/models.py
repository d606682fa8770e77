"""The suite's models, for bellfit and for RooFit."""

from dataclasses import dataclass, field

Truth = dict[str, float]
EVENTS_WITHOUT_YIELDS = 2000


@dataclass(frozen=True)
class Model:
    options: str
    truth: Truth
    """Of the free parameters, in the order that the peers use."""
    factory: list[str] = field(default_factory=list)
    """RooFit's commands, in which the free parameters are p0, p1, and so on."""

    @property
    def options_to_draw(self) -> str:
        return (
            self.options
            if "--extended" in self.options
            else f"{self.options} --events {EVENTS_WITHOUT_YIELDS}"
        )


def each(option: str, values: Truth) -> str:
    return " ".join(f"{option} {name}={value}" for name, value in values.items())


def peak(label: str, mean: float, sigma: float, events: float) -> Truth:
    return {f"{label}.mean_x": mean, f"{label}.sigma_x": sigma, f"{label}.yield": events}


ONE_COLUMN = "-c x --window x=-5:5 --extended"
BACKGROUND = {"bkg.slope_x": -0.1, "bkg.yield": 1500}
CORE_TAIL = f"{ONE_COLUMN} --model core:gauss+tail:gauss+bkg:exp"
SPOT = {"mean_x": 0, "mean_y": 1, "sigma_x": 0.5, "sigma_y": 0.7, "rho_x_y": 0.3, "fraction": 0.4}

SUITE = {
    "peak": Model(
        f"{ONE_COLUMN} --model sig:gauss+bkg:exp",
        peak("sig", 0, 0.5, 500) | BACKGROUND,
        [
            "Gaussian::peak(x[-5,5], p0[0,-5,5], p1[0.5,0.01,5])",
            "Exponential::floor(x, p3[-0.1,-5,5])",
            "SUM::model(p2[500,0,1e4] * peak, p4[1500,0,1e4] * floor)",
        ],
    ),
    "ball": Model(
        f"{ONE_COLUMN} --model sig:crystalball+bkg:exp --fix sig.n=3",
        peak("sig", 0, 0.5, 500) | {"sig.alpha": 1.2} | BACKGROUND,
        [
            "CBShape::peak(x[-5,5], p0[0,-5,5], p1[0.5,0.01,5], p3[1.2,0.05,10], 3)",
            "Exponential::floor(x, p4[-0.1,-5,5])",
            "SUM::model(p2[500,0,1e4] * peak, p5[1500,0,1e4] * floor)",
        ],
    ),
    "core-tail": Model(
        f"{CORE_TAIL} --tie tail.mean_x=core.mean_x",
        peak("core", 0, 0.5, 600) | {"tail.sigma_x": 1.2, "tail.yield": 400} | BACKGROUND,
        [
            "Gaussian::core(x[-5,5], p0[0,-5,5], p1[0.5,0.01,5])",
            "Gaussian::tail(x, p0, p3[1.2,0.01,5])",
            "Exponential::floor(x, p5[-0.1,-5,5])",
            "SUM::model(p2[600,0,1e4] * core, p4[400,0,1e4] * tail, p6[1500,0,1e4] * floor)",
        ],
    ),
    "three-peaks": Model(
        f"{ONE_COLUMN} --model 3gauss+bkg:exp",
        peak("gauss1", -3, 0.4, 300) | peak("gauss2", 0, 0.5, 500) | peak("gauss3", 3, 0.6, 200) | BACKGROUND,
        [
            "Gaussian::a(x[-5,5], p0[-3,-5,5], p1[0.4,0.01,5])",
            "Gaussian::b(x, p3[0,-5,5], p4[0.5,0.01,5])",
            "Gaussian::c(x, p6[3,-5,5], p7[0.6,0.01,5])",
            "Exponential::floor(x, p9[-0.1,-5,5])",
            "SUM::model(p2[300,0,1e4] * a, p5[500,0,1e4] * b, p8[200,0,1e4] * c, p10[1500,0,1e4] * floor)",
        ],
    ),
    "spot": Model(
        "-c x,y --window x=-5:5 --window y=-5:5 --model gauss+flat",
        {f"gauss.{name}": value for name, value in SPOT.items()},
    ),
    "double-ball": Model(
        f"{ONE_COLUMN} --model sig:doublecb+bkg:chebyshev(2) --fix sig.n_left=3 --fix sig.n_right=5",
        peak("sig", 0, 0.5, 2000)
        | {"sig.alpha_left": 1.2, "sig.alpha_right": 1.5, "bkg.c1": -0.2, "bkg.c2": 0.1, "bkg.yield": 1000},
        [
            "CrystalBall::peak(x[-5,5], p0[0,-5,5], p1[0.5,0.01,5], p3[1.2,0.05,10], 3, p4[1.5,0.05,10], 5)",
            "Chebychev::floor(x, {p5[-0.2,-1,1], p6[0.1,-1,1]})",
            "SUM::model(p2[2000,0,1e4] * peak, p7[1000,0,1e4] * floor)",
        ],
    ),
}

VOIGT = Model(
    f"{ONE_COLUMN} --model sig:voigt+bkg:exp",
    peak("sig", 0, 0.4, 2000) | {"sig.width_x": 0.5} | BACKGROUND,
    [
        "Voigtian::peak(x[-5,5], p0[0,-5,5], p3[0.5,0,5], p1[0.4,0.01,5])",
        "Exponential::floor(x, p4[-0.1,-5,5])",
        "SUM::model(p2[2000,0,1e4] * peak, p5[1500,0,1e4] * floor)",
    ],
)
