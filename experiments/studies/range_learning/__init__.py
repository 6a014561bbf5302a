"""Training a `PublicNetworkAgent` by self-play, with every holding of a range at once."""
