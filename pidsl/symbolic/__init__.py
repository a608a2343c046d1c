"""Everything that needs no data: Pi bases, named numbers, scalings and term libraries."""
