"""The modes of an elastic block by the Rayleigh-Ritz method, and the shape and rig that describe one.

There are three solvers: `box` for a uniform box, `body` for any shape, and `modes` for a box with voids.
"""
