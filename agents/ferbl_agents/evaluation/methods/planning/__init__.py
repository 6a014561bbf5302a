"""Planning a response from values for every hand at once, for the method `search`."""
