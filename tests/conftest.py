import signal

# A run in the background starts with Ctrl-C ignored, and would pass that on to its children.
signal.signal(signal.SIGINT, signal.default_int_handler)
