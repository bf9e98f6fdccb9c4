"""Scores the admitted memories of one or more indexes against a query.

`question` reads the query, `topic` weighs its words against what is stored, `candidates` picks a
few memories, `signals` measures them, and `scoring` applies the fitted weights.
"""

from memory_adapters.engine.ranking.question import Question, analyse
from memory_adapters.engine.ranking.scoring import Ranked, rank

__all__ = ["Question", "Ranked", "analyse", "rank"]
