"""The limits of a model's size. They lie above real use, and bound the time and memory of a job."""

MODEL_BYTES = 200_000
NESTING = 50
QUANTITIES = 200
EXPONENT = 100  # largest power, and largest denominator of one
DIGITS = 400  # of an exact number's numerator or denominator
EXPANDED_TERMS = 5_000  # of one expression, multiplied out
RANK = 4
DEGREE = 12
ORDER = 8
POWERS = 10
LIBRARY_TERMS = 5_000
LIBRARY_PRODUCTS = 50_000  # products of fields and derivatives that a library may examine
