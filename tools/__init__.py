"""Training and benchmarks. Nothing in `edge` imports this."""
