"""One loader for each built-in data set: the `[data]` section in, a `Source` out."""
