"""`python -m maxmunch`."""

from maxmunch.cli import main

if __name__ == "__main__":
    main()
