"""All that runs inside Sage's Python: standard library and Sage only, Python 3.9 and later."""
