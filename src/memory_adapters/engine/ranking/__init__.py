"""Scores the memories of one or more indexes against a message.

`question` reads the message, and `corpus` lays out what is stored. `matching` compares the two for
every memory, and `signals` picks the candidates and measures them. `scoring` applies the weights in
`model` for a search, and `needs` gathers the candidates for a prompt's block.
"""
