"""Whether the leader of a ranking may be called a law."""
