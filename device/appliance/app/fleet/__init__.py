"""Several doors: what a head and a joined door store of each other, and what can be asked of them."""
