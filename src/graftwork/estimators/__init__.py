"""scikit-learn's interface: check the input, call a search, keep the result."""
