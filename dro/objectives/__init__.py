"""A batch in, one risk per model out. The catalogue and `ranks` load without torch."""
