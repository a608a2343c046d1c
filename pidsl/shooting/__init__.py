"""The likelihood of a time series under ordinary differential equations, by multiple shooting.

A path holds the state at every node. `collocation` linearises the step from each node to the next,
`whitening` turns those steps into a regression with independent errors, and `trajectory` iterates
until path, unknowns and noise agree.
"""
