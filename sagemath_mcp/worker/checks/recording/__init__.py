"""What runs inside the caller's call: it notes each answer, and may change nothing.

catalogue   which of Sage's functions and methods are watched
hooks       how a watcher is put on one
callers     whether the caller's own code asked for it, and in what form
operands    copies of what may change before it is checked
lineage     which names hold something built on a relation that was taken for False
recorder    the limits, and the list of answers
"""
