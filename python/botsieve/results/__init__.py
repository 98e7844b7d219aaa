"""The results of detection, as data. `rendering` formats them."""
