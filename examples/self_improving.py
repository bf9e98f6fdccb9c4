"""A loop that learns: each attempt is handed the earlier ones that scored highest."""

import re

from memory_adapters import SelfImprovingPipeline

TASK = "Choose the oven temperature for the loaf."


def propose(task, context):
    """Go ten degrees past the best attempt so far."""
    # For a real model: return int(llm.invoke(f"{task} Best attempts so far: {context}").text)
    return int(re.search(r"(\d+) degrees", context[0])[1]) + 10 if context else 190


def attempt(task, context):
    degrees = propose(task, context)
    score = 1 - abs(degrees - 220) / 100  # Your own measure goes here.
    return {"approach": f"bake at {degrees} degrees", "score": round(score, 2)}


# With a file as the backend, the next process carries on from these attempts.
loop = SelfImprovingPipeline(task_id="loaf", backend=":memory:", visualize=False)
for _ in range(5):
    result = loop.run_iteration(TASK, attempt)
    print(f"{result['iteration']}: {result['approach']}, score {result['score']}")
print("Best:", loop.best_approach(TASK)[0])
