"""The Keras networks, and the functions that run them."""
