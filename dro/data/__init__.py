"""Reading tables, the built-in data sets, and turning columns into a network's inputs."""
