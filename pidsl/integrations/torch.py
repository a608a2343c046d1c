"""The layer that `method = buckinet` trains, to put in front of any network."""

from pidsl.collapse.methods.layer import BuckiLayer

__all__ = ["BuckiLayer"]
