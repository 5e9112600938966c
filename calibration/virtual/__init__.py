"""Item parameters from item text. Nothing here imports Django.

A *virtual examinee* is a model of P(correct | item text, θ), trained on a bank's calibrated items.
"""
