"""Look for certificates. Nothing here is trusted: a fault costs a proof, and can't make one."""
