"""The theorems of Chen, Bhojanapalli, Sanghavi and Ward, as checks on a given matrix."""

from rankfill.sampling.theory.certificate import Certificate, Proposition8, certify, proposition_8
from rankfill.sampling.theory.conditions import leveraged_constant, weighted_constant
from rankfill.sampling.theory.necessity import block_matrix, indistinguishable

__all__ = [
    "Certificate",
    "Proposition8",
    "block_matrix",
    "certify",
    "indistinguishable",
    "leveraged_constant",
    "proposition_8",
    "weighted_constant",
]
