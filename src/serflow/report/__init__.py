"""Tables, figures, the methods text, and the page that presents them."""
