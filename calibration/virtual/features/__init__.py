"""From an item's text to numbers: word frequencies, n-grams and the states of pretrained language models."""
