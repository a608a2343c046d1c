"""Find the equation that fields obey.

A study (`fields`, `series`) turns terms into linear systems. Each of the `hypotheses` is a library
with a prior cost. `selection` ranks the subsets of them all by one score, and the `verdict`, the
`law` and the `findings` are read off that ranking.
"""
