"""Finds the later statements that revise earlier ones, where no key says so.

`links` guesses from the index alone, and generously: a guess only brings the later statement into
a prompt. `verifier` reads the two texts, and only what it is nearly sure of is marked as outdated.
"""
