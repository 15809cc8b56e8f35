"""Real solid harmonics Y up to degree two: the shapes of both the orbitals and the multipoles."""

from rxneval.qc.compiled import helper

Powers = tuple[int, ...]
Quadrupole = tuple[float, float, float, float, float]

_ROOT_3 = 3**0.5
# For each degree, its polynomials: the powers of x, y and z, with their coefficients.
HARMONICS: tuple[tuple[dict[Powers, float], ...], ...] = (
    ({(0, 0, 0): 1},),
    ({(1, 0, 0): 1}, {(0, 1, 0): 1}, {(0, 0, 1): 1}),
    (
        {(1, 1, 0): _ROOT_3},
        {(0, 1, 1): _ROOT_3},
        {(1, 0, 1): _ROOT_3},
        {(2, 0, 0): _ROOT_3 / 2, (0, 2, 0): -_ROOT_3 / 2},
        {(0, 0, 2): 1, (2, 0, 0): -0.5, (0, 2, 0): -0.5},
    ),
)


@helper
def quadratic_harmonics(x: float, y: float, z: float) -> Quadrupole:
    planar, axial = _ROOT_3 / 2 * (x * x - y * y), z * z - (x * x + y * y) / 2
    return _ROOT_3 * x * y, _ROOT_3 * y * z, _ROOT_3 * x * z, planar, axial


@helper
def quadrupole_slopes(q: Quadrupole, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Return the gradient of Q·Y(x, y, z)."""
    return (
        _ROOT_3 * (q[0] * y + q[2] * z + q[3] * x) - q[4] * x,
        _ROOT_3 * (q[0] * x + q[1] * z - q[3] * y) - q[4] * y,
        _ROOT_3 * (q[1] * y + q[2] * x) + 2 * q[4] * z,
    )
