"""Which part of a model is at fault: a parameter's value, or a process that it lacks."""
