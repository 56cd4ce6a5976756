"""Trusted steps that have no cheap certificate. A verdict that uses one has its NAME in `trusts`."""
