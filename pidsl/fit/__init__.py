"""The constants of equations that the user states. It starts in `job.py`."""
