import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_samples

import residlens as rl
from residlens.clusters import timing
from residlens.clusters.sweep import partitions, silhouettes

CENTRES = [[0, 0, 0], [9, 0, 0], [0, 9, 0]]


@given(st.integers(0, 1000), st.integers(2, 9), st.sampled_from(["ward", "complete"]))
def test_cuts_and_silhouettes_match_scikit_learn(seed, size, algorithm):
    points = np.random.default_rng(seed).normal(size=(40, 3))
    labels = partitions(points, algorithm, [size], 0)[0]
    assert adjusted_rand_score(labels, AgglomerativeClustering(size, linkage=algorithm).fit_predict(points)) == 1
    np.testing.assert_allclose(silhouettes(points, [labels])[0], silhouette_samples(points, labels), atol=1e-7)


def test_the_sweep_finds_blobs_and_keeps_row_labels(tmp_path):
    points, truth = make_blobs(300, centers=CENTRES, random_state=0)
    found = rl.cluster(pd.DataFrame(points, index=range(600, 0, -2)))
    assert len(found.scores) == 42 and adjusted_rand_score(truth, found.labels) == 1
    assert list(found.labels.index) == list(range(600, 0, -2))
    assert "3 clusters" in found.report(tmp_path / "r.html").read_text()


def test_a_few_outliers_do_not_win_as_a_cluster():
    points, truth = make_blobs(600, centers=CENTRES, random_state=0)
    points[:4] += [[300, 0, 0], [305, 0, 0], [0, -200, 0], [0, 0, 500]]
    found = rl.cluster(points)
    assert found.labels.value_counts().min() > 150 and adjusted_rand_score(truth[4:], found.labels[4:]) == 1
    assert rl.cluster(points, smallest=0).labels.value_counts().min() < 4


def test_the_user_may_choose():
    found = rl.cluster(make_blobs(300, centers=CENTRES, random_state=0)[0], clusters=5.0, algorithm="Ward")
    assert found.labels.nunique() == 5 and found.algorithm == "ward"


def test_100_000_rows_are_all_labelled_in_bounded_memory():
    points, truth = make_blobs(100_000, centers=CENTRES, random_state=0)
    tracemalloc.start()
    found = rl.cluster(points, algorithm="ward")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert adjusted_rand_score(truth, found.labels) > 0.99 and peak < 400e6


def test_missing_values_and_identical_rows_are_named():
    with pytest.raises(rl.ResidlensError, match=r"'a'.*row 1"):
        rl.cluster(pd.DataFrame({"a": [1, np.nan, 3]}))
    with pytest.raises(rl.ResidlensError, match="too few distinct"):
        rl.cluster(np.ones((20, 2)))


def test_hours_wrap_around_midnight_in_the_local_zone():
    times = pd.date_range("2020-06-01", periods=960, freq="15min", tz="America/Denver")
    night = np.asarray((times.hour >= 21) | (times.hour < 6))
    assert timing.when(night, times, ["hour"], None) == "mostly 21:00 to 06:00"
    assert timing.peak_hour(times[night]) == pytest.approx(1.375)
    assert timing.when(np.arange(960) % 3 == 0, times, ["hour"], None) == "at no special time"
