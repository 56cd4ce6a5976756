"""Numbers that are probably right: from quadrature, from sampled tails and from probes.

They may support a claim, or cast doubt on an answer. The kernel takes none of them.
"""
