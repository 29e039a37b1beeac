"""Learners of the error, with the folds and the tuner that they share."""
