"""Moving on a surface: to a saddle, to a minimum, and along a path."""
