"""Ordinary differential equations, fitted by their trajectories on the steps of `shooting`.

`first_order` solves the equations for their rates, and `laying` makes a `course` of the runs.
`sweep` linearises many trial solutions at once, and `descent` moves them. `search` races the
`draws`, `mesh` adds nodes, and `shooting` offers the winner as a least-squares problem.
"""
