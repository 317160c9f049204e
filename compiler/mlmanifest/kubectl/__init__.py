"""`kubectl mlm`, the one program that starts kubectl. It only fetches, pipes and follows.

It runs the compiler as another process, so nothing that compiles is ever in one that reaches a cluster.
"""
