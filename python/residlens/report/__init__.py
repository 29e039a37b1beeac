"""Sentences, plots and the HTML report. Nothing here computes a result, or imports matplotlib before it draws."""
