"""Training for the modal recipe, with or without labels.

`starter` makes the recipe from a rig file. `block_fits` fits every block, using `learning` to update the priors and
`soundness` to pick the sound blocks. `recipe` then builds the model, with the classifier of `classes` for diagnoses or
that of `augmentation` for mode shifts.
"""
