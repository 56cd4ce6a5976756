"""Sweeps: one function over many inputs, with exactly one row for each.

    source ─┬─ window 1 ─┬─ lane
            │            └─ lane
            └─ window 2 ─── lane

The source is a worker, or a copy of a session. It runs `setup` and reads the inputs, some thousands
at a time. After each reading it forks a checkpoint, a window, which holds those inputs. A lane is a
fork of a window with a workspace of its own, so it inherits the inputs and nothing is pickled. It is
handed batches of indexes, and reports as each item begins and ends. So when a lane is lost, the
Executor knows which item that was, and only that one pays. A lane goes on to another item only
while worker/sweeps/purity.py shows it to be unchanged. With a cluster, Dask's workers take the place of
the lanes, and each runs its batch as a sweep of its own.

Rows go to the table, from there to the log, and from that to the user's file.
"""
