"""How well a model or a method does on labelled records that did not train it."""

from lambnode.evaluation.outcomes import Evaluation, Outcome
from lambnode.evaluation.protocols import cross_validate, evaluate_model

__all__ = ["Evaluation", "Outcome", "cross_validate", "evaluate_model"]
