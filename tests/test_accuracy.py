"""Holds the shipped models and the pipeline to the recorded baseline."""

import json

import pytest

from tools.benchmarks.rendered import BASELINE, CONDITIONS, measure

RECORDED = json.loads(BASELINE.read_text())


@pytest.mark.parametrize("name", CONDITIONS)
def test_no_condition_reads_worse_than_recorded(name):
    """Another CPU rounds differently, which may tip a plate or two."""
    now = measure(name)
    assert now["read"] >= RECORDED[name]["read"] - 2
    assert now["sure and wrong"] <= RECORDED[name]["sure and wrong"] + 1
