"""Ordinary differential equations, fitted by their trajectories on the steps of `shooting`.

`first_order` solves the equations for their rates, and `course` lays the runs on nodes. `ensemble`
moves many trial solutions at once, which `search` races and `shooting` offers as least squares.
"""
