"""``python -m residlens``."""

from residlens.cli import main

main()
