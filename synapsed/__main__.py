"""``python -m synapsed``."""

from synapsed.cli import main

if __name__ == "__main__":
    main()
