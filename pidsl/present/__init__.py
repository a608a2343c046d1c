"""Everything that a person reads. A record becomes a page, and a page text, LaTeX or HTML."""
