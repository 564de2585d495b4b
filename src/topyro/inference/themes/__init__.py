"""The themes of a corpus, from its content words: which, how many, and whether each is real.

It runs on the host, on a sample of bounded size, so trying another number compiles nothing.
"""
