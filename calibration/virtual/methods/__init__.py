"""The prediction methods. `base` has their interface, and `registry` finds one by name."""
