"""Taking releases, and choosing the active model."""
