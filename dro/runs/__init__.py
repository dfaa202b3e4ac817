"""The run store and its queue. `worker` fills it, and `views` reads it."""
