"""All that writes: calibrating the bank, approving parameters, scoring sessions and correcting keys."""
