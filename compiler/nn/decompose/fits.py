"""Writes fits.def: `python fits.py > fits.def`, with numpy and mpmath installed.

Each fit is the shortest minimax polynomial that meets float32's precision on its interval.
"""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath as mp
import numpy as np
from numpy.polynomial import Polynomial, chebyshev

Function = Callable[[Any], Any]
TOLERANCE = 6e-8
POINTS = 200


@dataclass
class Fit:
    name: str
    meaning: str
    function: Function
    low: float
    high: float
    centred: bool = True  # costs a subtraction, but keeps long polynomials from cancelling
    unit: Function | None = None  # what an error is measured against, if not the value itself


def minimax(nodes: Any, values: Any, units: Any, degree: int) -> tuple[Any, float]:
    """Lawson's method: least squares, weighted ever more towards the worst points."""
    basis = chebyshev.chebvander(nodes, degree) / units[:, None]
    weights = np.ones(len(nodes))
    for _ in range(30):
        root = np.sqrt(weights)
        series = np.linalg.lstsq(basis * root[:, None], values / units * root, rcond=None)[0]
        errors = np.abs(basis @ series - values / units)
        weights = weights * errors / (weights @ errors) + 1e-12
    return series, errors.max()


def row(fit: Fit) -> str:
    nodes = chebyshev.chebpts1(POINTS)
    middle, half = (fit.low + fit.high) / 2, (fit.high - fit.low) / 2
    points = [mp.mpf(middle + half * node) for node in nodes]
    values = np.array([float(fit.function(point)) for point in points])
    units = np.array([float(fit.unit(point)) for point in points]) if fit.unit else np.abs(values)
    for degree in range(2, 30):
        series, error = minimax(nodes, values, units, degree)
        if error < TOLERANCE:
            break
    else:
        raise ValueError(f"{fit.name} does not converge")
    centre = float(np.float32(middle)) if fit.centred else 0.0
    powers = Polynomial(chebyshev.cheb2poly(series))(Polynomial([(centre - middle) / half, 1 / half]))
    numbers = ", ".join(f"{number:.10g}" for number in [centre, *powers.coef])
    text = textwrap.fill(f"FIT({fit.name}, {numbers})", 110, subsequent_indent="    ")
    return f"/* {fit.meaning} */\n{text}"


def of(variable: Function, function: Function) -> Function:
    """The function of x as one of v, given x as a function of v."""
    return lambda v: function(variable(v))


def one(_: Any) -> int:
    return 1


def squashed(scale: float) -> Function:
    """x, for t = scale / (scale + x)."""
    return lambda t: scale / t - scale


def inverse(t: Any) -> Any:
    return 1 / t


def erfinv_ratio(v: Any) -> Any:
    with mp.workdps(80):
        x = mp.sqrt(-mp.expm1(3 - 1 / v**2))
        return v * mp.erfinv(x) / x


def bessel_phase(order: int, x: Any) -> Any:
    return mp.arg(mp.hankel1(order, x) * mp.expj(-x))


def fresnel_tail(x: Any) -> Any:
    """g + i f, of the auxiliary functions f and g."""
    return mp.mpc(0.5 - mp.fresnelc(x), 0.5 - mp.fresnels(x)) * mp.expjpi(-x * x / 2)


def bessel_fits(n: int) -> list[Fit]:
    sign = (-1) ** (n + 1)

    def near(name: str, meaning: str, function: Function, end: float) -> Fit:
        return Fit(
            f"{name}{n}_NEAR", f"{meaning}, of x^2 up to {end}", of(mp.sqrt, function), 0, end, False, one
        )

    def far(name: str, meaning: str, function: Function, start: float) -> Fit:
        return Fit(
            f"{name}{n}_FAR", f"{meaning}, of 1 / x up to 1 / {start}", of(inverse, function), 0, 1 / start
        )

    over, times = (" / x", " * x") if n else ("", "")
    return [
        Fit(f"I{n}", f"I{n}(x) * exp(-x){over} / t^{n + 0.5}, of t = 4 / (4 + x)",
            of(squashed(4), lambda x: mp.besseli(n, x) * mp.exp(-x) / x**n * (1 + x / 4) ** (n + 0.5)), 0, 1),
        near("I", f"{'' if n else '-'}I{n}(x){over}", lambda x: sign * mp.besseli(n, x) / x**n, 1),
        near("K", f"(K{n}(x) {'-' if n else '+'} I{n}(x) * log(x)){times}",
             lambda x: (mp.besselk(n, x) - sign * mp.besseli(n, x) * mp.log(x)) * x**n, 1),
        far("K", f"K{n}(x) * exp(x) * sqrt(x)", lambda x: mp.besselk(n, x) * mp.exp(x) * mp.sqrt(x), 1),
        near("J", f"J{n}(x){over}", lambda x: mp.besselj(n, x) / x**n, 4),
        near("Y", f"(Y{n}(x) - J{n}(x) * log(x) * 2 / pi){times}",
             lambda x: (mp.bessely(n, x) - mp.besselj(n, x) * mp.log(x) * 2 / mp.pi) * x**n, 4),
        far("MODULUS", f"|J{n}(x) + i Y{n}(x)| * sqrt(x)", lambda x: abs(mp.hankel1(n, x)) * mp.sqrt(x), 2),
        far("PHASE", f"arg(J{n}(x) + i Y{n}(x)) - x", lambda x: bessel_phase(n, x), 2),
    ]  # fmt: skip


FITS = [
    Fit("ERF", "atanh(erf(x)) / x, of x^2 up to 16",
        of(mp.sqrt, lambda x: mp.atanh(mp.erf(x)) / x), 0, 16, False,
        of(mp.sqrt, lambda x: mp.erf(x) / x / (1 - mp.erf(x) ** 2))),
    Fit("ERFC", "erfc(x) * exp(x^2) / t, of t = 2 / (2 + x)",
        of(squashed(2), lambda x: mp.erfc(x) * mp.exp(x * x) * (1 + x / 2)), 0, 1),
    Fit("ERFINV", "erfinv(x) / x * v, of v = 1 / sqrt(3 - log(1 - x^2))", erfinv_ratio, 0.095, 3**-0.5),
    Fit("LGAMMA", "lgamma(x) / (x - 1) / (x - 2), of log(x) for x from 0.5 to 8",
        of(mp.exp, lambda x: mp.loggamma(x) / (x - 1) / (x - 2)), -0.7, 2.08),
    Fit("DIGAMMA", "(log(x) - digamma(x)) * x, of 1 / (1 + x) for x from 0.5",
        of(squashed(1), lambda x: (mp.log(x) - mp.digamma(x)) * x), 0, 2 / 3),
    *bessel_fits(0),
    *bessel_fits(1),
    Fit("DAWSON", "dawson(x) / x / t, of t = 8 / (8 + x^2)",
        of(of(squashed(8), mp.sqrt), lambda x: mp.hyp1f1(1, 1.5, -x * x) * (1 + x * x / 8)), 0, 1),
    Fit("EXPINT_NEAR", "Ei(x) - log(x), of x up to 6", lambda x: mp.ei(x) - mp.log(x), 0, 6, False),
    Fit("EXPINT_FAR", "Ei(x) * exp(-x) * x, of 1 / x up to 1 / 6",
        of(inverse, lambda x: mp.ei(x) * mp.exp(-x) * x), 0, 1 / 6),
    Fit("SPENCE", "spence(x) / log(x), of log(x) for x from 0.5 to 1",
        lambda u: mp.polylog(2, -mp.expm1(u)) / u, -0.7, 0, False),
    Fit("FRESNEL_COS", "C(x) / x, of x^4 for x up to 1.25",
        of(lambda v: v**0.25, lambda x: mp.fresnelc(x) / x), 0, 1.25**4, False),
    Fit("FRESNEL_SIN", "S(x) / x^3, of x^4 for x up to 1.25",
        of(lambda v: v**0.25, lambda x: mp.fresnels(x) / x**3), 0, 1.25**4, False),
    Fit("FRESNEL_F", "The auxiliary f(x) * x, of 1 / x up to 0.8",
        of(inverse, lambda x: fresnel_tail(x).imag * x), 0, 0.8),
    Fit("FRESNEL_G", "The auxiliary g(x) * x, of 1 / x up to 0.8",
        of(inverse, lambda x: fresnel_tail(x).real * x), 0, 0.8, True, one),
]  # fmt: skip

if __name__ == "__main__":
    mp.mp.dps = 40
    print(
        "/* Written by fits.py. A row is a name, a centre c, and the factors of (v - c)^0, ^1 and so on. */"
    )
    print("/* clang-format off */", *map(row, FITS), "/* clang-format on */", sep="\n")
