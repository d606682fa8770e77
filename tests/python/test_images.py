"""Stacks of camera images."""

import math

import bellfit
import numpy as np
import pytest


def expected_image(x, y, sigma, photons, background, height=7, width=9):
    def shares(centre, count):
        return np.diff([math.erf((edge - 0.5 - centre) / sigma / math.sqrt(2)) for edge in range(count + 1)])

    spot = np.outer(shares(y, height), shares(x, width))
    return photons * spot / spot.sum() + background


def test_an_image_without_noise_gives_its_truth_with_the_gain_and_the_offset():
    photons = expected_image(4.3, 2.8, 1.1, 900, 12)
    fit = bellfit.fit_images([photons * 2.5 + 100], gain=2.5, offset=100)
    found = [fit[name][0] for name in ("sig.mean_x", "sig.mean_y", "sig.sigma_y", "sig.yield", "bkg.yield")]
    assert found == pytest.approx([4.3, 2.8, 1.1, 900, 12 * 63], rel=1e-5)
    assert (fit["image"][0], fit["status"][0], fit["events"][0]) == (0, "ok", 63)


@pytest.mark.parametrize("kind", ["u1", "i2", ">u2", "u4", "i8", "u8", "f2", "f4", "f8"])
def test_any_number_type_and_order_gives_the_fits_of_the_table(kind):
    stack = np.random.default_rng(1).poisson(expected_image(4, 3, 1.2, 600, 5), (3, 7, 9))
    image, y, x = np.indices(stack.shape).reshape(3, -1)
    table = {"image": image, "x": x, "y": y, "n": stack.ravel()}
    options = {"model": "sig:gauss+bkg:flat", "extended": True, "covariance": "spherical", "gof": True}
    wanted = bellfit.fit(table, ["x", "y"], counts="n", bin_width=1, group_by="image", **options)
    got = bellfit.fit_images(np.asfortranarray(stack.astype(kind)), gof=True)
    assert list(got) == list(wanted)
    for name in "sig.mean_x", "sig.mean_y_err", "log_likelihood", "chi2", "bic":
        assert got[name] == pytest.approx(wanted[name], rel=1e-6)


def test_masked_pixels_drop_out_and_negative_ones_get_a_note(caplog):
    stack = np.ma.array([expected_image(4.3, 2.8, 1.1, 900, 12)] * 3)
    stack[1, 3, 4] = np.ma.masked
    stack[2, 0, 0] = -5
    fits = bellfit.fit_images(list(stack))
    assert list(fits["events"]) == [63, 62, 63]
    assert fits["sig.yield"][:2] == pytest.approx([900, 900], rel=1e-5)
    assert "1 of 189 pixels lie below the offset" in caplog.text


def test_bad_stacks_are_refused():
    for stack, options, message in (
        (np.ones((7, 7)), {}, r"image\[None\]"),
        (np.ones((1, 7, 7), complex), {}, "real numbers"),
        (np.ones((1, 7, 7)), {"gain": 0}, "the gain is 0"),
        (np.ones((1, 7, 7)), {"gain": np.ones((7, 7))}, "in photons"),
        (np.ones((1, 7, 7)), {"window": (0, 1)}, "cut the stack"),
        (np.ones((1, 0, 7)), {}, "0 rows"),
    ):
        with pytest.raises(bellfit.InputError, match=message):
            bellfit.fit_images(stack, **options)
    assert len(bellfit.fit_images(np.ones((0, 7, 7)))["status"]) == 0
