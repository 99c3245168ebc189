"""`python -m lastgood` is `lastgood`."""

from lastgood.cli.main import main

main()
