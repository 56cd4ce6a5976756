"""A sweep's function and inputs, inside the processes that hold them."""
