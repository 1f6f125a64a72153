"""Linear algebra for the random effects' Hessian, H = I + Λ'Z'WZΛ.

The grouping factor with the most effects has a block-diagonal part of H, which is eliminated level by level. ``g`` is
the cross part that this leaves between it and the other factors, whose own part becomes the Schur complement.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from reasonlab.stats.engines.native.layout import Layout, Link
from reasonlab.stats.engines.native.schur import Schur, symmetric


def _each(matrices: np.ndarray, entries: np.ndarray) -> np.ndarray:
    """The product of terms × terms × p matrices with terms × m × p entries, for each p."""
    return matrices * entries if len(matrices) == 1 else np.einsum("abp,bmp->amp", matrices, entries)


def _inverse_cholesky(blocks: np.ndarray) -> np.ndarray:
    """R with R B R' = I for each of terms × terms × levels blocks B, by elimination on all levels at once."""
    if len(blocks) == 1:
        return 1 / np.sqrt(blocks)
    inverse = np.zeros_like(blocks)
    for row in range(len(blocks)):
        known = np.einsum("abp,bp->ap", inverse[:row, :row], blocks[:row, row])
        inverse[row, row] = 1 / np.sqrt(blocks[row, row] - (known**2).sum(axis=0))
        inverse[row, :row] = -np.einsum("ap,abp->bp", known, inverse[:row, :row]) * inverse[row, row]
    return inverse


class Factorisation:
    """H at given weights and Λ (one lower triangle for each factor), ready to solve with."""

    def __init__(self, layout: Layout, lambdas: Sequence[np.ndarray], weights: np.ndarray):
        self.layout, self.lambdas = layout, lambdas
        self.entries = layout.gather @ weights
        self.krons = {}
        scaled = {}
        for link in layout.links:
            count = link.shape[0] * link.shape[1]
            kron = (lambdas[link.first][:, None, :, None] * lambdas[link.second][:, None]).reshape(count, count)
            self.krons[link] = kron
            scaled[link] = kron.T.dot(self.entries[link.span].reshape(count, -1)).reshape(link.shape)
        terms = layout.own.shape[0]
        self.root = _inverse_cholesky(scaled[layout.own] + np.eye(terms)[:, :, None])
        self.log_determinant = -2 * float(np.log(self.root.diagonal()).sum())
        if not layout.dense:
            return
        self.roots = [self.root.take(link.level, axis=2) for link in layout.cross]
        self.crosses = [_each(root, scaled[link]) for root, link in zip(self.roots, layout.cross, strict=True)]
        values = np.concatenate([cross.ravel() for cross in self.crosses])
        shape = (layout.eliminated, layout.dense)
        if layout.is_sparse:
            self.g = sparse.csr_array((values[layout.order], layout.columns, layout.row_starts), shape=shape)
        else:
            self.g = np.zeros(shape)
            self.g.ravel()[layout.place] = values
        self._transposed = self.g.T
        if pairs := layout.pairs:
            products = np.repeat(-self.g.data, pairs.counts) * self.g.data.take(pairs.second)
            stored = np.bincount(pairs.slots, products, layout.arrow.size)
        else:
            stored = ((self.g.T.tocsr() @ -self.g).toarray() if layout.is_sparse else -(self.g.T @ self.g)).ravel()
        stored[layout.arrow.diagonal] += 1
        for link in layout.rest:  # Two mirrored entries share a slot, and are added once.
            stored[link.place] += scaled[link].ravel()
        self.schur = Schur(layout.arrow, stored)
        self.log_determinant += self.schur.log_determinant

    def _times_root(self, root: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        if len(root) == 1:
            return (vectors.T * root[0, 0]).T
        by_term = vectors.reshape(len(root), -1, *vectors.shape[1:])
        return np.einsum("abl,bl...->al...", root, by_term).reshape(vectors.shape)

    def solve(self, vectors: np.ndarray) -> np.ndarray:
        """H⁻¹ times one vector, or times each column of several."""
        cut = self.layout.eliminated
        head, tail = self._times_root(self.root, vectors[:cut]), vectors[cut:]
        if self.layout.dense:
            tail = self.schur.solve(tail - self._transposed @ head)
            head = head - self.g @ tail
        return np.concatenate([self._times_root(self.root.swapaxes(0, 1), head), tail])

    def colour(self, noise: np.ndarray) -> np.ndarray:
        """Turn columns of white noise into columns whose covariance is H⁻¹."""
        cut = self.layout.eliminated
        head, tail = noise[:cut], noise[cut:]
        if self.layout.dense:
            tail = self.schur.colour(tail)
            head = head - self.g @ tail
        return np.concatenate([self._times_root(self.root.swapaxes(0, 1), head), tail])

    def inverse(self) -> dict[Link, np.ndarray]:
        """The entries of H⁻¹ in the places where H has entries."""
        layout, found = self.layout, {}
        own = np.eye(layout.own.shape[0])[:, :, None] + np.zeros(layout.own.shape)
        if layout.dense:
            stored = self.schur.inverse()
            found = {link: stored.take(link.place).reshape(link.shape) for link in layout.rest}
            products, at = self._g_times(stored), 0
            for link, root, cross in zip(layout.cross, self.roots, self.crosses, strict=True):
                product = products[at : at + cross.size].reshape(link.shape)
                at += cross.size
                found[link] = -_each(root.swapaxes(0, 1), product)
                own += np.add.reduceat(np.einsum("amp,bmp->abp", cross, product), link.starts, axis=2)
        found[layout.own] = _each(self.root.swapaxes(0, 1), _each(own, self.root))
        return found

    def _g_times(self, stored: np.ndarray) -> np.ndarray:
        """The cross part times a symmetric matrix, in the places where the cross part has entries."""
        layout, products = self.layout, np.empty(len(self.layout.place))
        if pairs := layout.pairs:
            entries, values = stored.take(pairs.slots), self.g.data
            upper = sparse.csr_array((entries, pairs.second, pairs.starts))
            products[layout.order] = upper @ values + upper.T @ values - entries[pairs.starts[:-1]] * values
            return products
        inverse = symmetric(stored.reshape(layout.dense, layout.dense))
        if not layout.is_sparse:
            return (self.g @ inverse).take(layout.place)
        step = 1 + 2_000_000 // layout.dense
        for start in range(0, layout.eliminated, step):
            part = slice(layout.row_starts[start], layout.row_starts[min(start + step, layout.eliminated)])
            block = self.g[start : start + step] @ inverse
            products[layout.order[part]] = block[layout.rows[part] - start, layout.columns[part]]
        return products

    def derivatives(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """The derivatives of log det H by each row's weight, and of half of it by each Λ."""
        inverse, lambdas = self.inverse(), self.lambdas
        by_entry, by_lambda = [], [np.zeros_like(matrix) for matrix in lambdas]
        for link in self.layout.links:
            first, second, pairs = link.shape
            entries = inverse[link].reshape(-1, pairs)
            both_ways = link.first != link.second
            by_entry.append(((1 + both_ways) * self.krons[link]).dot(entries).ravel())
            sums = self.entries[link.span].reshape(-1, pairs).dot(entries.T).reshape(first, second, first, second)
            by_lambda[link.first] += np.einsum("absc,bc->as", sums, lambdas[link.second])
            if both_ways:
                by_lambda[link.second] += np.einsum("absc,as->bc", sums, lambdas[link.first])
        return self.layout.spread @ np.concatenate(by_entry), by_lambda
