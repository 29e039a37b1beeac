"""Every workflow's statistics, once: scores, autocorrelation, intervals, folds, scales and transforms."""
