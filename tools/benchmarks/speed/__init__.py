"""The speed table: python -m tools.benchmarks.speed"""
