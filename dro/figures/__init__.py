"""A table in; a figure, a network or a report out."""
