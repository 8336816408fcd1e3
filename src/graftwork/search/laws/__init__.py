"""The search for an exact law: a small tree whose leaves are power products with fitted exponents.

Which variables a leaf holds is found by gradient and not by trial, so few trees need trying.
"""
