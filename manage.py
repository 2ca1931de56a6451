#!/usr/bin/env python
from triggerhub.cli import main

if __name__ == "__main__":
    main()
