#!/usr/bin/env python
"""The same as the `itembank` command."""

from itembank.cli import main

if __name__ == "__main__":
    main()
