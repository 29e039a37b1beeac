"""What kind of error it is: offset, scale, timing, damping, seasonal timing or drift. It needs no drivers."""
