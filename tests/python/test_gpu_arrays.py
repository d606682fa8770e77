import bellfit
import numpy as np
import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(
    not (torch.cuda.is_available() and any(name == "cuda:0" for name, *_ in bellfit.devices())),
    reason="needs a GPU",
)
EVENTS = np.random.default_rng(2).normal(size=(5000, 2))
OPTIONS = {"model": "gauss+flat", "window": (-3, 3)}
SETS = np.array([[0, 0, 1, 1, 0, 0.9], [0.1, 0, 1, 2, 0.3, 0.5]])


def test_tensors_give_the_cpus_numbers():
    keys = np.arange(len(EVENTS)) % 3
    for options in OPTIONS, OPTIONS | {"group_by": keys}:
        on_cpu = bellfit.Likelihood(EVENTS, device="cpu", **options)
        on_gpu = bellfit.Likelihood(torch.tensor(EVENTS, device="cuda", requires_grad=True), **options)
        scores = on_gpu(torch.tensor(SETS, device="cuda"))
        assert scores.is_cuda
        assert scores.cpu().numpy() == pytest.approx(on_cpu(SETS), rel=1e-11)
        assert on_gpu(SETS) == pytest.approx(on_cpu(SETS), rel=1e-11)
        for name in "log_likelihood", "gauss.sigma_y", "chi2":
            assert on_gpu.fit(gof=True)[name] == pytest.approx(on_cpu.fit(gof=True)[name], rel=1e-4)


def test_work_on_another_stream_is_waited_for():
    expected = bellfit.Likelihood(EVENTS, device="cpu")(SETS[:, :5])
    given = [torch.tensor(array, device="cuda") for array in (EVENTS.T.copy(), SETS[:, :5].T.copy())]
    events, sets = map(torch.zeros_like, given)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        events.copy_(given[0])
        likelihood = bellfit.Likelihood(events.T)
        torch.cuda._sleep(200_000_000)
        sets.copy_(given[1])
        assert likelihood(sets.T).cpu().numpy() == pytest.approx(expected, rel=1e-11)


def test_mixed_places_are_refused():
    tensor = torch.tensor(EVENTS, device="cuda")
    with pytest.raises(ValueError, match="one device"):
        bellfit.Likelihood(tensor, weights=np.ones(len(EVENTS)))
    with pytest.raises(ValueError, match="worked on there"):
        bellfit.Likelihood(tensor, device="cpu")
    with pytest.raises(ValueError, match="make it with the device cuda:0"):
        bellfit.Likelihood(EVENTS, device="cpu")(torch.tensor(SETS[:, :5], device="cuda"))


def test_cupy_arrays_give_the_cpus_numbers():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        scores = bellfit.Likelihood(cupy.asarray(EVENTS), **OPTIONS)(cupy.asarray(SETS))
    assert isinstance(scores, cupy.ndarray)
    assert scores.get() == pytest.approx(bellfit.Likelihood(EVENTS, device="cpu", **OPTIONS)(SETS), rel=1e-11)


@pytest.mark.parametrize("kind", ["uint8", "int16", "float16", "float32"])
def test_a_stack_of_images_is_fitted_where_it_is(kind):
    spot = np.exp(-((np.arange(7) - 3.2) ** 2) / 2)
    stack = np.random.default_rng(3).poisson(100 * np.outer(spot, spot) + 5, (50, 7, 7))
    on_gpu = torch.tensor(stack, device="cuda", dtype=getattr(torch, kind))
    got, wanted = bellfit.fit_images(on_gpu.mT), bellfit.fit_images(stack, device="cpu")
    assert got["sig.mean_x"] == pytest.approx(wanted["sig.mean_y"], rel=1e-6)
    with pytest.raises(bellfit.InputError, match="name no other device"):
        bellfit.fit_images(on_gpu, device="cpu")
