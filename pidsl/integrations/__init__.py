"""pidsl inside PySINDy, scikit-learn, IPython and Pygments."""
