"""What every public object can do: print as text, as LaTeX, and as mathematics in a notebook."""


class Displayed:
    pass
