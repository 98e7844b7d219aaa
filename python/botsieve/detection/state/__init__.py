"""The state of `watch`: stored runs, their retention, and findings tracked across them."""
