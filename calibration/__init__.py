"""Item parameters: from responses (`irt`), from text (`virtual`), and their record in the bank."""
