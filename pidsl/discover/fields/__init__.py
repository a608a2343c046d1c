"""Fields over space, and any law but an ordinary differential equation, in the weak form."""
