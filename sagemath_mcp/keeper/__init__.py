"""The keeper: an Executor without a front end, whose work outlives the clients that send it."""
