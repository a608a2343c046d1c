"""The libraries that a law may come from, and what each term costs beforehand."""
