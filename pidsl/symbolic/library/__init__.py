"""The candidate terms of an equation, derived from dimension, direction and symmetry.

A candidate is a field term (a contraction of fields, their derivatives and known directions)
times a carrier (a product of powers of the constants that makes up the missing dimension).
"""
