"""Finds cracks by model updating: a block's measured transfer functions are fitted with those of an elastic body.

The path from hits to diagnosis, which `recipe.Modal.examine` follows:

1. `block` solves the shape's modes by Rayleigh-Ritz, before any hit. `variations` has the ways in which a sound block
   may differ from that solution, and `stone` has their priors.
2. `transfer` estimates the transfer functions through an exponential window. The damping that it adds is the blur.
3. `initial_estimate` finds the wave speed and the sensors' gains by a grid search.
4. `fit` updates the sound block by Gauss-Newton steps. `layout` lists the unknowns, and `response` is the forward model
   and its Jacobian. `trial` runs steps 2 to 5 for one test, from the widest blur to the narrowest.
5. `crack_evidence` tests the residual against the discs in `candidates`. The best likelihood ratio is the evidence.
6. If that is high, `slips` looks for an operator's mistake, and `crack_search` fits one `crack` with all else free.
7. `diagnosis` compares the two fits, and `crack_report` gives the crack's outline and error bounds.

`detection_limit` estimates the smallest crack that a test would find. `shifts` names voids in small pieces from their
natural frequencies. `training` learns the priors and the classifier. `stored` has the parts of a model file that load
without the fitting code.
"""
