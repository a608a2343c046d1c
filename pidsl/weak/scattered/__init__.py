"""The weak form at points that form no grid.

Overlapping boxes, the tiles, cover the points, and are smaller where the fields are finer. In each
tile and frame a polynomial is fitted to each field, and the windows integrate those polynomials.
"""
