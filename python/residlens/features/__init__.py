"""What learners see of a table: lags, windows, memory, the calendar and PCA bases."""
