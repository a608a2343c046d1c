"""The public interface: wiring between the language, the jobs and their presentation."""
