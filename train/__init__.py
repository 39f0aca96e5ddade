"""The Bayesian networks and their training. Start at `run.py`; `recipe.py` lists every setting."""

from dermtriage.runtime.moved import keep_names

keep_names(
    __name__,
    {"graft": "earlier.graft", "deepen": "earlier.deepen", "networks.pruning": "earlier.pruning"},
)
