import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from memory_adapters.server.embedding import SharedEncoder


class Echo:
    """Gives each text back. A batch stays in the model until it is let go."""

    name, loads_by_name = "echo", False

    def __init__(self):
        self.batch_began, self.batch_may_end = threading.Event(), threading.Event()
        self.running, self.most_running = set(), 0

    def encode(self, passages):
        self.batch_began.set()
        assert self.batch_may_end.wait(30)
        return list(passages)

    def encode_queries(self, text):
        self.running.add(text)
        time.sleep(0.01)
        self.most_running = max(self.most_running, len(self.running))
        self.running.remove(text)
        return text


def test_queries_pass_a_batch_and_stay_within_the_bound():
    model = Echo()
    shared, texts = SharedEncoder(model), [str(number) for number in range(100)]
    with ThreadPoolExecutor(101) as pool:
        batch = pool.submit(shared.encode, texts)
        assert model.batch_began.wait(30)
        assert list(pool.map(shared.encode_queries, texts)) == texts
        model.batch_may_end.set()
        assert list(batch.result()) == texts
    assert model.most_running <= os.cpu_count()
