"""Forecasts that use the observations up to each issue time, and nothing later."""
