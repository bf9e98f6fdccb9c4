"""Public benchmarks: their readers, the systems compared, the measures and the cost ledger."""
