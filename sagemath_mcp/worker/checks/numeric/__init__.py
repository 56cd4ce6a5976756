"""Values of expressions, each with its error. "Don't know" is an answer, raised as `Unknown`."""
