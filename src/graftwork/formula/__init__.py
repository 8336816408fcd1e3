"""The result as a value: print, simplify, evaluate, export, save."""
