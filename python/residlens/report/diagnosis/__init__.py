"""A diagnosis in words, figures and a page."""

from residlens.report.diagnosis.layout import page
from residlens.report.diagnosis.plots import PLOTS
from residlens.report.diagnosis.sentences import findings

__all__ = ["PLOTS", "findings", "page"]
