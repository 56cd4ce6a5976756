"""The Executor's parts.

Executor ── guardian ── template ─┬─ worker    one call, then gone
                                  ├─ spare     a worker forked ahead
                                  └─ session's worker ── standby ── inspector
"""
