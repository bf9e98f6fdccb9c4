"""One module for each system, with a class `System(location, model)`.

Each has `add(turns)`, `store(turn)` and `search(question)`, which returns the texts of the top
ten. A module imports only what its system needs, because start-up is timed.
"""

TOP_K = 10
USER = "bench"
