"""What people read: text, LaTeX, JSON, plots and reports."""
