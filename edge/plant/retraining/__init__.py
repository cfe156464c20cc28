"""Trains a better model from the store, rolls it out, and has it grade the blocks that are still in the yard."""
