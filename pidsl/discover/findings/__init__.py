"""What a careful colleague would add to an answer, as data. `present` gives it words."""
