"""A formula in other languages, a module for each. Each operator's forms are in its table entry."""
