"""One module for each verb, named for it, with a function ``command``."""
