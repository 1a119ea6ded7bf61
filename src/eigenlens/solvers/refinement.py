"""Measuring the small components of a float64 scatter matrix again, free of the rounding of the large ones.

In the basis of the first eigenvectors, Z'Z is nearly diagonal. Small turns remove the coupling between components that
lie well apart. The smallest lie too close for that, and their block is decomposed anew.
"""

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.base import FLOAT64
from eigenlens.solvers.eigen import lapack_threads
from eigenlens.solvers.operand import Operand
from eigenlens.solvers.spectrum import EPS, Eigenpairs, Goal
from eigenlens.threads import matmul

LARGEST_TURN = 5e-8  # an angle whose square is lost in rounding


def refined(operand: Operand, pairs: Eigenpairs, goal: Goal) -> Eigenpairs:
    """In one more pass. `pairs` are all of the matrix's, each with its rounding as the error."""
    values, vectors, rounding = pairs.values.copy(), np.ascontiguousarray(pairs.vectors), pairs.errors[0]
    large = _count_leading(goal.kept_by(pairs) & (values > 2 * rounding / LARGEST_TURN))
    if not 0 < large < len(values):
        return pairs
    # A row for each small component. Only its entries for larger ones are used, as they have the smaller rounding.
    products = matmul(operand.times(vectors[large:]), vectors.T)
    values[large:] = products.diagonal(large)
    coupling, gaps = np.tril(products, large - 1), values[large:, None] - values
    is_apart = abs(coupling) < LARGEST_TURN * abs(gaps)
    turns = np.divide(coupling, gaps, out=np.zeros_like(gaps), where=is_apart)
    coupling[is_apart] = 0

    # Vectors that the first pass could not tell apart share the rounding of the largest among them.
    mixed = values[large:][pairs.values[large:] < 100 * rounding].max(initial=0)
    errors = _pass_rounding(values, mixed) + _lengths(coupling) + rounding * _lengths(turns)
    errors[:large] = np.maximum(errors[:large], rounding)
    disturbs_smaller = (~is_apart & (values[large:, None] < values / 2)).any(axis=0)
    is_done = goal.kept_by(Eigenpairs(values, vectors, errors)) & (values > 1e3 * rounding) & ~disturbs_smaller
    apart = large + _count_leading(is_done[large:])

    close = slice(apart - large, None)  # among the rows
    turns[close, apart:] = 0
    schur_complement = products[close, apart:] + turns[close, :apart] @ products[close, :apart].T
    with lapack_threads(len(schur_complement)):
        values[apart:], rotation = np.linalg.eigh(schur_complement, UPLO="L")
    in_block = (16 * EPS[FLOAT64] + np.square(turns[close]).sum()) * abs(values[apart:]).max(initial=0)
    to_larger = np.linalg.norm(matmul(rotation.T, coupling[close, :apart]), axis=1)
    errors[apart:] = _pass_rounding(values, mixed)[apart:] + in_block + to_larger

    turned = vectors - matmul(turns.T, vectors[large:])
    turned[large:] += matmul(turns, vectors)
    turned[apart:] = matmul(rotation.T, turned[apart:])
    order = np.argsort(-values, kind="stable")
    return Eigenpairs(values[order].clip(0), turned[order], errors[order])


def _count_leading(marks: Array) -> int:
    return int(np.logical_and.accumulate(marks).sum())


def _pass_rounding(values: Array, mixed: float) -> Array:
    """What the second pass's own rounding does to each pair, which is about what an SVD's does."""
    return EPS[FLOAT64] * np.sqrt(values[0]) * (50 * np.sqrt(values.clip(0)) + 16 * np.sqrt(mixed))


def _lengths(rows: Array) -> Array:
    """Of each row of a matrix whose lower triangle ends in these rows, and whose upper one mirrors it."""
    squares = np.einsum("ij,ij->j", rows, rows)
    squares[-len(rows) :] += np.einsum("ij,ij->i", rows, rows)
    return np.sqrt(squares)
