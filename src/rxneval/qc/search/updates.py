"""Improving a Hessian with what steps and probes reveal."""

import numpy as np

from rxneval.chem.structure import Array


def bofill_update(hessian_au: Array, step_au: Array, gradient_change_au: Array) -> Array:
    """Return the Hessian after a step. Bofill, J. Comput. Chem. 15, 1 (1994)."""
    miss = gradient_change_au - hessian_au @ step_au
    overlap, step_sq, miss_sq = miss @ step_au, step_au @ step_au, miss @ miss
    if not step_sq * miss_sq:
        return hessian_au
    powell_share = 1 - overlap**2 / (step_sq * miss_sq)
    # The rank-one share is folded into its coefficient, so a zero overlap is safe.
    mixed = powell_share / step_sq
    weights = [[overlap / (step_sq * miss_sq), mixed], [mixed, -mixed * overlap / step_sq]]
    vectors = np.array([miss, step_au])
    return hessian_au + vectors.T @ (weights @ vectors)


def bfgs_update(hessian_au: Array, step_au: Array, gradient_change_au: Array) -> Array:
    """Return the Hessian after a step, kept positive by damping.

    Powell, in Numerical Analysis, Lecture Notes in Mathematics 630, 144 (1978).
    """
    predicted = hessian_au @ step_au
    expected, found = step_au @ predicted, step_au @ gradient_change_au
    if expected <= 0:
        return bofill_update(hessian_au, step_au, gradient_change_au)
    share = 1.0 if found >= 0.2 * expected else 0.8 * expected / (expected - found)
    change = share * gradient_change_au + (1 - share) * predicted
    vectors = np.array([change, predicted])
    return hessian_au + (vectors.T / [step_au @ change, -expected]) @ vectors


def secant_update(hessian_au: Array, directions: Array, products_au: Array, metric: Array) -> Array:
    """Return the symmetric Hessian nearest this one that gives the measured products.

    `directions` and `products_au` are columns. The change is least in the norm of the positive
    definite `metric`, so stiff coordinates take the blame for a miss and soft ones stay soft.
    Schnabel, report CU-CS-247-83, University of Colorado (1983).
    """
    weighted = metric @ directions
    duals = np.linalg.solve(directions.T @ weighted, weighted.T)
    miss = products_au - hessian_au @ directions
    half = (miss - 0.5 * duals.T @ (directions.T @ miss)) @ duals
    return hessian_au + half + half.T
